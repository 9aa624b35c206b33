"""`evaluate`: every method and baseline on the same folds, and what follows from their scores."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np

from mlbalance.columns.text import TEXT_COLUMNS, text_names
from mlbalance.core.arrays import stored_values, take_columns
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import Message, ParameterError, listed
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import FEATURES, JOBS, SCALE, one_of, whole
from mlbalance.core.progress import track
from mlbalance.core.schema import Kind
from mlbalance.evaluation import workers
from mlbalance.evaluation.baselines import BASELINES, NONE
from mlbalance.evaluation.comparison import Comparison, Series, friedman_tests
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.fold import Outcomes, Setup
from mlbalance.evaluation.inputs import Columns, Rows, in_folds, with_test_set
from mlbalance.evaluation.notes import preparation, unread_text, warnings_of
from mlbalance.evaluation.specs import as_classifier, as_methods, named
from mlbalance.evaluation.verdict import Evidence, verdict
from mlbalance.neighbors import SEARCH, SEARCHES, Metric
from mlbalance.neighbors.search import deep_lists
from mlbalance.scoring.metrics import METRICS
from mlbalance.splitting.groups import Grouping

DEFAULT_METHODS = (NONE, "smote:strategy=UG,percentage=100", "mlenn", "lprus", "mlmix")
DEFAULT_CLASSIFIERS = ("mlknn",)
# With text: methods that only repeat or drop rows, and whose time is linear in the rows.
TEXT_METHODS, TEXT_CLASSIFIER = (NONE, "mlros", "lpros", "lprus"), "ridge"
SHARP_FOLDS, SHARP_REPEATS = 10, 3
DECIDING_METRIC = "macro_f"  # it weighs every label alike, which is the aim of balancing
METRIC = one_of(*METRICS)._replace(from_text=lambda text: text.lower().replace("-", "_"))


def evaluate(
    datasets: Dataset | Mapping[str, Dataset],
    *,
    methods: Sequence[Any] | Mapping[str, Any] = DEFAULT_METHODS,
    classifiers: Sequence[Any] | Mapping[str, Any] = DEFAULT_CLASSIFIERS,
    metrics: Sequence[str] = (DECIDING_METRIC,),
    baselines: bool = True,
    test: Dataset | Mapping[str, Dataset] | None = None,
    text: str | Sequence[str] = (),
    group: str | None = None,
    no_group: bool = False,
    group_duplicates: bool = True,
    folds: int = 10,
    repeats: int = 1,
    scale: str = "range",
    search: str = "exact",
    ignore: Sequence[str] = (),
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    """Compare resampling methods with no resampling and with baselines, on the same folds.

    Parameters
    ----------
    datasets : Dataset, or dict of them by name
    methods : list, or dict by name
        Texts as on the command line, or objects with `fit_resample(X, Y)`.
    classifiers : list, or dict by name
        Texts as on the command line, or scikit-learn classifiers.
    metrics : list of str
        The first decides the verdict and the ranks. Every result has every metric.
    baselines : bool, default True
        Whether to report a blind predictor, tuned thresholds and class weights.
    test : Dataset, or dict of them by the names of `datasets`, optional
        Train once and score these rows, instead of folds.
    text : str or list of str, optional
        The columns of text to learn from. The default classifier is then ridge, and the default
        methods are mlros, lpros and lprus. Your own pipeline gets the raw texts.
    group : str, optional
        The feature whose values must stay within one fold. No model sees it.
    no_group : bool, default False
        Go on without `group` though an id such as `patient_id` repeats, or a set was oversampled.
    group_duplicates : bool, default True
        Whether duplicates stay within one fold, and those of training rows are left out of `test`.
    folds, repeats : int, default 10 and 1
    scale, search, ignore
        As for the resamplers. They apply to the classifiers, and to methods given as text.
    random_state : int, default 0
    n_jobs : int, optional
        The folds run through joblib. The results are the same for any number.
    scheduler : str, optional
        The address of a Dask scheduler on which to run the folds.

    Returns
    -------
    list of Result
        One for each data set, classifier and method. The list also has the attributes
        `baselines`, `verdicts`, `friedman`, `notes` and `preparation`.

    Examples
    --------
    >>> import mlbalance
    >>> data = mlbalance.read("sample_data/photos.arff")
    >>> mlbalance.evaluate(data, methods={"mine": mlbalance.LPRUS()}).verdicts[0].advised
    ['thresholds']
    """
    given = _by_name(datasets, "datasets")
    _check_ignored(given, ignore)
    if isinstance(metrics, str) or not metrics:
        raise ParameterError(f"metrics must be a list of one or more names, not {metrics!r}")
    for metric in metrics:
        METRIC.check("metric", metric)
    whole(2).check("folds", folds)
    whole(1).check("repeats", repeats)
    whole(0).check("random_state", random_state)
    SCALE.check("scale", scale)
    SEARCH.check("search", search)
    SEARCHES[search].check_installed()
    JOBS.check("n_jobs", 1 if n_jobs is None else n_jobs)
    folds, seed = int(folds), int(random_state)
    TEXT_COLUMNS.check("text", () if text is None else text)
    grouping = Grouping(group=group, no_group=no_group, group_duplicates=group_duplicates)
    grouping.check_params()
    columns = Columns(ignore, text_names(text), grouping)
    if columns.text:
        methods = TEXT_METHODS if methods is DEFAULT_METHODS else methods
        classifiers = [TEXT_CLASSIFIER] if classifiers is DEFAULT_CLASSIFIERS else classifiers
    # `auto`, as a method, need not ask again what was settled here.
    shared = {"scale": scale, "search": search, "text": columns.text, "no_group": True}
    steps = as_methods(methods, random_state=seed, **shared)
    models = {
        name: as_classifier(classifier, scale)
        for name, classifier in named(classifiers, "classifiers").items()
    }
    setup = Setup(models, scale, search, seed, baselines, bootstrap=test is not None)

    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(workers.cluster_at(scheduler))
        if test is None:
            sets = {
                name: in_folds(data, columns, folds, repeats, seed) for name, data in given.items()
            }
        else:
            sets = _with_test_sets(given, test, columns)
        with limit_cores(n_jobs):
            sets = {name: _with_shared_work(rows, setup) for name, rows in sets.items()}
        jobs = [
            (name, fold, *method)
            for name, rows in sets.items()
            for method in steps.items()
            for fold in range(len(rows.tests))
        ]
        if client is None:
            done = workers.on_this_machine(sets, jobs, setup, n_jobs)
        else:
            done = workers.on_cluster(sets, jobs, setup, client)
        series = _gather(sets, jobs, stack.enter_context(closing(done)))

    evaluation = Evaluation()
    for (name, classifier), found in series.items():
        case = Comparison(
            name,
            classifier,
            found,
            None if setup.bootstrap else folds,
            had_leaks=sets[name].leaked > 0,
        )
        if math.isnan(case.results[NONE].value(metrics[0])):
            template = "no held-out row has a label that {title} counts; give another {--metric}"
            raise given[name].error(Message("no_value", template, title=METRICS[metrics[0]]))
        shown = [*steps, *BASELINES] if baselines else list(steps)
        evaluation += [case.results[method] for method in steps]
        evaluation.baselines += [case.results[method] for method in shown[len(steps) :]]
        evidence = Evidence(
            found[NONE].p_signal(sets[name]),
            case.p_between,
            _sharper_test(test is not None, folds, repeats),
            list(unread_text(given[name], but=[*columns.text, *ignore, str(group)])),
        )
        evaluation.verdicts.append(verdict(case.results, metrics[0], evidence))
        for method in (name for name in shown if not found[name].error):
            evaluation.label_f[name, classifier, method] = found[method].label_f
    if search != "exact":
        runs = [run for found in series.values() for run in found.values()]
        evaluation.recall = min(outcome.recall for run in runs for outcome in run.outcomes)
    evaluation.friedman = list(friedman_tests(evaluation, metrics[0]))
    evaluation.notes = list(warnings_of(evaluation, sets))
    evaluation.preparation = {name: list(preparation(rows, scale)) for name, rows in sets.items()}
    if test is not None:
        evaluation.leaked_rows = {name: rows.leaked for name, rows in sets.items()}
    return evaluation


def _with_shared_work(rows: Rows, setup: Setup) -> Rows:
    """What every fold would do alike is done once here. None of it sees a label."""
    if rows.data.schema.corpus is not None:
        _ = rows.data.schema.corpus.counts
    elif _searches_the_same_rows_often(rows, setup):
        return replace(rows, neighbors=deep_lists(Metric(rows.data, setup.scale), rows.data.X))
    return rows


def _searches_the_same_rows_often(rows: Rows, setup: Setup) -> bool:
    """A missing number is filled with its fold's mean, which makes it another row in each fold."""
    numbers = np.flatnonzero(np.isin(rows.data.kinds, (Kind.NUMERIC, Kind.INTEGER)))
    return (
        len(rows.tests) > 1
        and setup.search == "exact"
        and any(own.uses_neighbors for own in setup.classifiers.values())
        and not np.isnan(stored_values(take_columns(rows.data.X, numbers))).any()
    )


def _sharper_test(has_test_set: bool, folds: int, repeats: int) -> str:
    if has_test_set:
        return "A larger test set, or cross-validation, may tell."
    if folds >= SHARP_FOLDS and repeats >= SHARP_REPEATS:
        return "Only more rows can tell."
    more = f"{{--folds:{max(folds, SHARP_FOLDS)}}} and {{--repeats:{max(repeats, SHARP_REPEATS)}}}"
    return Message("hint", f"Run it again with {more}.")


def _gather(
    sets: Mapping[str, Rows], jobs: Sequence[workers.Job], done: Iterator[Outcomes]
) -> dict[tuple[str, str], dict[str, Series]]:
    """By data set and classifier, each method's series. Only one method's scores are held."""
    found: dict[tuple[str, str], dict[str, Series]] = {}
    for outcomes, (name, fold, *_) in zip(track(done, "Evaluating", len(jobs)), jobs, strict=True):
        for (classifier, method), outcome in outcomes.items():
            series = found.setdefault((name, classifier), {}).setdefault(method, Series())
            series.add(outcome)
            if fold == len(sets[name].tests) - 1:
                series.close(sets[name].data.label_names)
    return found


def _by_name(given: Any, role: str) -> Mapping[str, Dataset]:
    found = {given.origin: given} if isinstance(given, Dataset) else given
    if not isinstance(found, Mapping) or {type(item) for item in found.values()} != {Dataset}:
        raise ParameterError(f"{role} must be a Dataset from mlbalance.read, or a dict of them")
    return found


def _check_ignored(datasets: Mapping[str, Dataset], ignore: Sequence[str]) -> None:
    FEATURES.check("ignore", ignore)
    sets = datasets.values()
    if unknown := [str(name) for name in ignore if not any(d.has_feature(name) for d in sets)]:
        raise ParameterError(f"no data set has a feature {listed(unknown)} to ignore")


def _with_test_sets(
    datasets: Mapping[str, Dataset], test: Any, columns: Columns
) -> dict[str, Rows]:
    alone = isinstance(test, Dataset) and len(datasets) == 1
    tests = dict.fromkeys(datasets, test) if alone else _by_name(test, "test")
    if tests.keys() != datasets.keys():
        raise ParameterError("test must be a dict with the same names as datasets")
    return {name: with_test_set(data, tests[name], columns) for name, data in datasets.items()}
