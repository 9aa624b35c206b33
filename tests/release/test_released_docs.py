"""A program that follows the released manual keeps working: its examples, and its JSON keys.

Take an example or a key out only with an upgrade step in the changelog.
"""

import re
from pathlib import Path

import pytest

from tests.support import SAMPLES, cli
from tests.test_docs import run_script, scripts

EXAMPLES = Path(__file__).with_name("examples.md").read_text("utf-8")
PAGES = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", EXAMPLES, re.M | re.S))


@pytest.mark.parametrize(("page", "language", "script"), list(scripts(PAGES)))
def test_the_examples_run(page, language, script, tmp_path):
    done = run_script(language, script, tmp_path)
    assert done.returncode == 0, done.stderr


def within(path, keys):
    return " ".join(f"{path}.{key}" for key in keys.split())


MEASURES = (
    "instances features labelsets cardinality density mean_ir max_ir cvir scumble missing_labels "
    + within("labels", "name count irlbl minority missing scumble")
)
CHECKS = within("checks", "rule file value holds")
CHANGE = f"method parameters removed {within('before', MEASURES)} {within('after', MEASURES)}"
LABELS = within("labels", "name count precision recall f ap")
RESULT = f"dataset classifier method growth mean_ir error without_leaks {LABELS} " + within(
    "metrics.macro_f", "mean sd folds pooled p_value p_corrected p_blind"
)
EVALUATION = (
    f"{within('results', RESULT)} {within('baselines', RESULT)} friedman leaks "
    f"{within('preparation', 'dataset code text')} "
    + within("verdicts", "dataset classifier metric method text best advised finding recipes")
)
KEYS = {
    "stats in.arff --require mean_ir<=20": f"file {MEASURES} {CHECKS}",
    "stats in.arff {samples}/tickets.arff": (
        f"checks {within('datasets', MEASURES)} {within('differences', 'name shares difference')}"
    ),
    "audit in.arff --require rows>1": f"parameters {CHECKS} "
    + within(
        "datasets", "file rows duplicate_groups duplicate_rows conflicting_groups leaked_rows"
    ),
    "smote --dry-run in.arff": f"added {CHANGE}",
    "smote --dry-run --delimiter | in.arff": "notices.code notices.text",
    "mlros --dry-run --target snow=60 in.arff": (
        within("targets.labels", "name before after target") + " targets.others"
    ),
    "mlmix --dry-run in.arff": "new_rows.relabelled new_rows.mixed "
    + within("teacher", "macro_f blind_macro_f labels"),
    "convert in.arff out.csv": f"dropped {CHANGE}",
    "weights in.arff": "parameters rows labels.name labels.pos_weight",
    "split in.arff parts": "method parameters leaked_rows "
    + within("parts", "name file instances groups labels.name labels.count labels.share"),
    "evaluate --jobs 1 --folds 3 --method lpros in.arff {samples}/tickets.arff": (
        f"parameters {EVALUATION} {within('verdicts.recipes', 'option title language lines')} "
        + within("friedman", "classifier metric datasets average_ranks p_value critical_difference")
    ),
    "evaluate --jobs 1 --method none in.arff --test {test}.arff": "leaks.dataset leaks.leaked_rows",
    "auto --jobs 1 --folds 2 --dry-run in.arff": (
        f"added {CHANGE} chosen command {within('evaluation', f'instances {EVALUATION}')}"
    ),
    "score {test}.arff {test}-scores.csv": f"metrics.macro_f checks {LABELS} labels.threshold",
    "thresholds {test}.arff {test}-scores.csv": f"parameters before expected {LABELS} "
    + within("labels", "threshold expected_precision expected_recall expected_f"),
    "predict {test}-scores.csv out.csv": "instances unlabelled "
    + within("labels", "name count threshold"),
}


def paths(value):
    if isinstance(value, list):
        return {path for item in value for path in paths(item)}
    if isinstance(value, dict):
        return {*value, *(f"{key}.{path}" for key in value for path in paths(value[key]))}
    return set()


@pytest.mark.parametrize("command", KEYS)
def test_the_json_has_its_keys(command, folder):
    words = [word.format(samples=SAMPLES, test=SAMPLES / "scores/test") for word in command.split()]
    documented = {"version", "warnings", "notices", *KEYS[command].split()}
    assert documented - paths(cli(*words, "--json").json) == set()
