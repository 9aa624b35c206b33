"""`mlbalance evaluate`"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich.console import Console, RenderableType

from mlbalance.cli.options import (
    INPUT,
    Command,
    export_option,
    find_own_classes,
    option,
    options_of,
    plot_option,
    ruled_option,
    scheduler_option,
    seed_option,
    was_typed,
)
from mlbalance.cli.reports import evaluation_plots, evaluation_report, exports
from mlbalance.cli.reports.documents import evaluation_document
from mlbalance.cli.reports.plots import plot_format
from mlbalance.cli.reports.recipes import Recipe, Recipes, recipe_lines
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.cli.score_files import scores_encoding_option
from mlbalance.core.messages import Message, ParameterError
from mlbalance.core.parallel import cores
from mlbalance.core.parameters import FEATURES, SCALE, whole
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import TEXT_COLUMNS
from mlbalance.evaluation import cross_validation
from mlbalance.evaluation.classifiers import CLASSIFIERS, Classifier
from mlbalance.evaluation.cross_validation import (
    DECIDING_METRIC,
    DEFAULT_CLASSIFIERS,
    DEFAULT_METHODS,
    METRIC,
    TEXT_CLASSIFIER,
    TEXT_METHODS,
)
from mlbalance.evaluation.external.experiment import SavedFolds, evaluate_saved, experiments_at
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.specs import as_classifiers, as_methods, if_ours, text_to_learn
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.registry import FORMAT
from mlbalance.formats.writing import output_suffix
from mlbalance.grouping.together import Grouping
from mlbalance.neighbors import SEARCH
from mlbalance.scoring.groups import TruthGroups
from mlbalance.scoring.metrics import METRICS
from mlbalance.splitting.folder import read_index

EXAMPLES = """\b
Examples:
  mlbalance evaluate yeast.arff
  mlbalance evaluate --tags topics --text body tickets.csv
  mlbalance evaluate birds-train.arff --test birds-test.arff --export table.tex
  mlbalance evaluate yeast.arff --method remedial+mlsmote:k=3 --method mine.Resampler \\
      --classifier br:base=logistic --classifier sklearn.svm.SVC:C=10
  mlbalance evaluate yeast.arff --classifier 'run:Rscript model.R {train} {test} {scores}'
  mlbalance evaluate yeast-folds enron-folds --export table.tex"""
SPEC = "NAME[:OPTION=VALUE,...]"
# What `split` and the user's training have settled already, for an experiment's folder.
SETTLED = "classifiers tests text folds repeats scale search ignore to scheduler group_duplicates"


class Evaluated(NamedTuple):
    """What the report needs, whether the classifiers were trained here or elsewhere."""

    evaluation: Evaluation
    first_set: Dataset  # for the plot
    schemes: Mapping[str, str]  # by set, how it was tested
    classifiers: Mapping[str, Classifier]
    recipes: list[list[Recipe]]  # of each verdict
    parameters: dict[str, Any]
    warnings: list[Message]


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("datasets", type=INPUT, metavar="DATASET...", nargs=-1, required=True)
@option(
    "--method",
    "methods",
    metavar=SPEC,
    multiple=True,
    help="A resampler to compare with none: one of ours, a chain A+B, or your own "
    "package.module.Class. Repeatable (default: smote capped at 100%, mlenn, lprus and mlmix; "
    "with --text, mlros, lpros and lprus).",
)
@option(
    "--classifier",
    "classifiers",
    metavar=SPEC,
    multiple=True,
    help=f"One of {', '.join(CLASSIFIERS)} (default: mlknn; with --text, ridge), some with "
    "base=tree, logistic or forest; a scikit-learn classifier as package.module.Class; or any "
    "program as 'run:COMMAND', which learns from {train} and prints its scores for {test}, or "
    "writes them to {scores}. {xml} is the label XML. Repeatable.",
)
@ruled_option("--to", "to", FORMAT, "The format of a program's files (default: the input's).")
@option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help=f"A column of the table; the first decides the verdict. One of {', '.join(METRICS)}. "
    f"Repeatable (default: {', '.join(evaluation_report.COLUMNS)}).",
)
@option("--no-baselines", is_flag=True, help="Leave out blind, thresholds and weights.")
@option(
    "--test",
    "tests",
    type=INPUT,
    metavar="FILE",
    multiple=True,
    help="Train on DATASET and score this file, instead of folds. Once for each DATASET.",
)
@ruled_option("--text", "text", TEXT_COLUMNS, "Learn from the text in this column. Repeatable.")
@options_of(Grouping)
@ruled_option("--folds", "folds", whole(2), "Number of folds.", 10)
@ruled_option("--repeats", "repeats", whole(1), "Times to repeat, with other folds.", 1)
@ruled_option(
    "--scale",
    "scale",
    SCALE,
    "Divide each numeric feature by its range, or not.",
    "range",
    "Distance",
)
@ruled_option("--search", "search", SEARCH, "How to find neighbours.", "exact", "Distance")
@ruled_option(
    "--ignore", "ignore", FEATURES, "Do not use this feature. Repeatable.", section="Distance"
)
@seed_option
@export_option("the results")
@plot_option("each label's F or, for several sets, the methods' ranks")
@option(
    "--per-label",
    section="Report",
    is_flag=True,
    help="Show each label's scores, and add them to a .csv export.",
)
@scores_encoding_option
@scheduler_option
@with_run
def evaluate(
    run: Run,
    datasets: tuple[str, ...],
    metrics: Sequence[str],
    export: tuple[str, ...],
    plot: str | None,
    per_label: bool,
    **options: Any,
) -> CommandResult:
    """Find out whether resampling helps a classifier on your data.

    Every method gets the same stratified folds and resamples only the training rows. Beside them
    stand a predictor that ignores the features, tuned thresholds and class weights. The report
    ends with what to do.

    A DATASET may also be a folder that `split --method` wrote. Train on each of its training files
    first, and save the scores of the fold's test file under that file's name, ending in .scores.
    """
    # A slip in typing should show before any file is read.
    asked = list(dict.fromkeys(METRIC.parse("--metric", metric) for metric in metrics))
    metrics = asked or evaluation_report.COLUMNS
    export_formats = list(map(exports.export_format, export))
    kind = None if plot is None else plot_format(plot)
    picture = run.output(plot)
    tables_out = list(map(run.output, export))

    way = _of_folders if any(map(_is_experiment, datasets)) else _of_files
    done = way(run, datasets, asked or [DECIDING_METRIC], **options)
    evaluation = done.evaluation
    document = evaluation_document(evaluation, done.recipes, done.classifiers)
    document["parameters"] = done.parameters | {"metrics": metrics}
    files: Files = {
        table: [exports.of_evaluation(format, evaluation, metrics, per_label)]
        for table, format in zip(tables_out, export_formats, strict=True)
    }
    if picture and kind and len(done.schemes) == 1:
        files[picture] = [evaluation_plots.draw_labels(kind, evaluation, done.first_set)]
    elif picture and kind and evaluation.friedman:
        files[picture] = [evaluation_plots.draw_ranks(kind, evaluation.friedman)]
    elif picture:
        raise ParameterError("--plot needs two methods that ran on every set, to rank them")

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from evaluation_report.score_tables(
            console, evaluation, metrics, done.schemes, done.classifiers
        )
        yield from evaluation_report.label_tables(console, evaluation) if per_label else ()
        yield from evaluation_report.rank_tables(console, evaluation)
        yield from evaluation_report.preparation_lines(console, evaluation)
        cases = evaluation.cases()
        for verdict, advice in zip(evaluation.verdicts, done.recipes, strict=True):
            path, classifier = verdict.dataset, verdict.classifier
            where = f"on {path} under {classifier}" if len(cases) > 1 else ""
            yield ""
            yield from evaluation_report.verdict_lines(
                console, cases[path, classifier], verdict, where
            )
            yield from recipe_lines(advice)

    return CommandResult(document, tables, [*done.warnings, *evaluation.notes], files)


def _of_files(
    run: Run,
    datasets: Sequence[str],
    metrics: list[str],
    methods: tuple[str, ...],
    classifiers: tuple[str, ...],
    no_baselines: bool,
    tests: tuple[str, ...],
    seed: int,
    scheduler: str | None,
    scores_encoding: str | None,
    **options: Any,
) -> Evaluated:
    if scores_encoding:
        raise ParameterError("--scores-encoding is for the scores in a folder; leave it out")
    find_own_classes([*methods, *classifiers])
    shared = {name: options[name] for name in ("scale", "search", "text")}
    named = as_methods(methods, random_state=seed, **shared) if methods else {}
    if classifiers:
        as_classifiers(classifiers)
    _check_tests(datasets, tests)

    sets = {path: run.read(path) for path in dict.fromkeys(datasets)}
    datasets_read = (file.data for file in sets.values())
    text = options["text"] or tuple(text_to_learn(datasets_read, named, options["ignore"]))
    options["text"] = shared["text"] = text
    methods = methods or (TEXT_METHODS if text else DEFAULT_METHODS)
    classifiers = classifiers or ((TEXT_CLASSIFIER,) if text else DEFAULT_CLASSIFIERS)
    group_of = {path: file.data.schema.roles.group for path, file in sets.items()}
    unused = {
        path: [*options["ignore"], *filter(None, [group])] for path, group in group_of.items()
    }
    held_out = {
        path: run.read(test, first_file_types=sets[path].column_types(but=unused[path]))
        for path, test in zip(datasets, tests, strict=False)
    }
    evaluation = cross_validation.evaluate(
        {path: file.linked_data() for path, file in sets.items()},
        methods=methods,
        classifiers=classifiers,
        metrics=metrics,
        baselines=not no_baselines,
        test={path: file.linked_data() for path, file in held_out.items()} or None,
        random_state=seed,
        n_jobs=cores(),
        scheduler=scheduler,
        **options,
    )
    options["group"] = ", ".join(dict.fromkeys(filter(None, group_of.values()))) or None
    parameters = options | {"seed": seed, "test": tests}
    if tests:
        parameters |= {"folds": None, "repeats": None}
    models, steps = as_classifiers(classifiers), as_methods(methods, random_state=seed, **shared)
    recipes = [
        Recipes(run, sets[verdict.dataset], verdict.dataset, unused[verdict.dataset]).of(
            verdict, models[verdict.classifier], steps
        )
        for verdict in evaluation.verdicts
    ]
    warnings = [each for file in [*sets.values(), *held_out.values()] for each in file.warnings]
    schemes = dict.fromkeys(sets, _scheme(tests, options))
    return Evaluated(
        evaluation, sets[datasets[0]].data, schemes, models, recipes, parameters, warnings
    )


def _is_experiment(path: str) -> bool:
    """A folder of Parquet files with no index is one data set."""
    folder = Path(path)
    return folder.is_dir() and bool(read_index(folder) or not any(folder.rglob("*.parquet")))


def _of_folders(
    run: Run,
    folders: Sequence[str],
    metrics: list[str],
    methods: tuple[str, ...],
    no_baselines: bool,
    seed: int,
    scores_encoding: str | None,
    **options: Any,
) -> Evaluated:
    for path in (path for path in folders if not _is_experiment(path)):
        raise ParameterError(f"give data files or folders of experiments, not both: {path} is none")
    experiments = experiments_at(folders, methods)
    for flag in click.get_current_context().command.params:
        if flag.name in SETTLED.split() and was_typed(str(flag.name)):
            raise ParameterError(
                f"{flag.opts[0]} means nothing for a folder, whose folds are split and scored "
                "already; leave it out, or give the data file"
            )
    groups = TruthGroups(**{each.name: options[each.name] for each in TruthGroups.parameters()})
    groups.check_params()
    run.outputs.protect([path for each in experiments for path in each.files()])

    def read(path: str, has_features: bool) -> DataFile:
        return run.read(path, only_features=None if has_features else ())

    sets = [SavedFolds(experiment, read, scores_encoding) for experiment in experiments]
    evaluation = evaluate_saved(sets, groups, metrics[0], seed, not no_baselines)
    steps = {method: if_ours(method) for each in experiments for method in each.methods}
    files = [folds.first_file for folds in sets]
    recipes = [
        Recipes(run, file, f"train{output_suffix(file)}", []).of(verdict, None, steps)
        for verdict, file in zip(evaluation.verdicts, files, strict=True)
    ]
    schemes = {
        each.name: evaluation_report.folding(each.folds_in_repeat, each.repeats, None)
        for each in experiments
    }
    parameters = dict.fromkeys(options) | groups.settings() | {"seed": seed}
    warnings = [warning for file in files for warning in file.warnings]
    return Evaluated(evaluation, sets[0].whole, schemes, {}, recipes, parameters, warnings)


def _check_tests(datasets: Sequence[str], tests: Sequence[str]) -> None:
    if not tests:
        return
    if not len(tests) == len(datasets) == len(set(datasets)):
        raise ParameterError("give --test once for each DATASET, in the same order")
    if any(train == test for train, test in zip(datasets, tests, strict=True)):
        raise ParameterError("--test names the training file itself; give rows held out from it")
    for name in filter(was_typed, ["folds", "repeats"]):
        raise ParameterError(f"give --test or --{name}, not both: a test file has no folds")


def _scheme(tests: Sequence[str], options: dict[str, Any]) -> str:
    if tests:
        return f"tested on {tests[0] if len(tests) == 1 else 'its test file'}"
    return evaluation_report.folding(options["folds"], options["repeats"], options["group"])
