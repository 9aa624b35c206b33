"""`evaluate`: every method and baseline on the same folds, and what follows from their scores."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlbalance.core.arrays import stored_values, take_columns
from mlbalance.core.messages import Message, ParameterError, listed, warn
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import FEATURES, JOBS, SCALE, Rule, one_of_metrics, parameter, whole
from mlbalance.core.progress import track
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import TEXT_COLUMNS, text_names
from mlbalance.evaluation import workers
from mlbalance.evaluation.baselines import BASELINES, NONE
from mlbalance.evaluation.comparison import MethodOutcomes
from mlbalance.evaluation.conclusions import Design, SeriesByCase, conclusions, sharper_test
from mlbalance.evaluation.external.fold_files import SetFiles
from mlbalance.evaluation.external.workspace import Workspace
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.fold import Setup
from mlbalance.evaluation.inputs import Columns, EvaluationSet, in_folds, with_test_set
from mlbalance.evaluation.methods import Method
from mlbalance.evaluation.notes import coming_runs, preparation, unread_text, warnings_of
from mlbalance.evaluation.outcomes import Outcomes
from mlbalance.evaluation.specs import as_classifiers, methods_for_folds, text_to_learn
from mlbalance.evaluation.training_sets import need_features
from mlbalance.formats.registry import FORMAT
from mlbalance.grouping.together import Grouping
from mlbalance.neighbors import SEARCH, SEARCHES, Metric
from mlbalance.neighbors.search import deep_lists
from mlbalance.scoring.metrics import METRICS

DEFAULT_METHODS = (NONE, "smote:strategy=UG,percentage=100", "mlenn", "lprus", "mlmix")
DEFAULT_CLASSIFIERS = ("mlknn",)
# With text: methods that only repeat or drop rows, and whose time is linear in the rows.
TEXT_METHODS, TEXT_CLASSIFIER = (NONE, "mlros", "lpros", "lprus"), "ridge"
DECIDING_METRIC = "macro_f"  # it weighs every label alike, which is the aim of balancing
METRIC = one_of_metrics(*METRICS)
METRIC_NAMES = Rule(
    "a list of one or more names", lambda value: not isinstance(value, str) and bool(value)
)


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
    group_pattern: str | None = None,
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
    to: str | None = None,
) -> Evaluation:
    """Compare resampling methods with no resampling and with baselines, on the same folds.

    Parameters
    ----------
    datasets : Dataset, or dict of them by name
    methods : list, or dict by name
        Texts as on the command line, or objects with `fit_resample(X, Y)`.
    classifiers : list, or dict by name
        Texts as on the command line, `run:COMMAND` among them, or scikit-learn classifiers.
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
    group_pattern : str, optional
        A regular expression. The group is the part of that cell that it matches.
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
    to : str, optional
        The format of the files that a `run:` program gets. By default that of the file that the
        set was read from, and else ARFF.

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
    plan = Plan(
        metrics=metrics,
        text=text,
        group=group,
        group_pattern=group_pattern,
        no_group=no_group,
        group_duplicates=group_duplicates,
        folds=folds,
        repeats=repeats,
        scale=scale,
        search=search,
        ignore=ignore,
        random_state=random_state,
        n_jobs=n_jobs,
        scheduler=scheduler,
        to=to,
    )._checked()
    if not text_names(text):
        named_methods = {} if methods is DEFAULT_METHODS else plan.steps(methods)
        plan.text = text_to_learn(given.values(), named_methods, ignore)
    if plan.text:
        methods = TEXT_METHODS if methods is DEFAULT_METHODS else methods
        classifiers = [TEXT_CLASSIFIER] if classifiers is DEFAULT_CLASSIFIERS else classifiers
    steps, setup = plan.steps(methods), plan.setup(classifiers, baselines, test is not None)

    tests = _tests_of(given, test)
    sets = _prepared(given, tests, plan, uses_features=setup.trains or need_features(steps))
    workspace = Workspace() if setup.programs else None
    if workspace:
        sets = _with_files(sets, given, tests, plan, workspace)
        warn([coming_runs(sets, len(steps), setup)])
    series = _run_folds(sets, steps, setup, plan, workspace)
    return _conclusions(given, sets, series, list(steps), setup, plan)


@dataclass(kw_only=True, eq=False)
class Plan(Grouping):
    """The plain options of `evaluate`, which has their defaults."""

    metrics: Sequence[str] = parameter((), METRIC_NAMES)
    text: str | Sequence[str] = parameter(None, TEXT_COLUMNS)
    folds: int = parameter(0, whole(2))
    repeats: int = parameter(0, whole(1))
    scale: str = parameter("", SCALE)
    search: str = parameter("", SEARCH)
    ignore: Sequence[str] = parameter((), FEATURES)
    random_state: int = parameter(0, whole(0))
    n_jobs: int | None = parameter(None, JOBS)
    scheduler: str | None = None
    to: str | None = parameter(None, FORMAT)

    def check_params(self) -> None:
        super().check_params()
        for metric in self.metrics:
            METRIC.check("metric", metric)
        SEARCHES[self.search].check_installed()

    def steps(self, methods: Any) -> dict[str, Method]:
        text = text_names(self.text)
        return methods_for_folds(methods, self.random_state, text, self.scale, self.search)

    def setup(self, classifiers: Any, baselines: bool, has_test_set: bool) -> Setup:
        models = as_classifiers(classifiers, self.scale)
        setup = Setup(models, self.scale, self.search, self.random_state, baselines, has_test_set)
        if self.to and not setup.programs:
            template = "{--to} is the format of a program's files; add a classifier run:COMMAND"
            raise ParameterError(Message("no_program", template))
        return setup


def _tests_of(datasets: Mapping[str, Dataset], test: Any) -> Mapping[str, Dataset]:
    """Empty if there are folds instead."""
    if test is None:
        return {}
    is_alone = isinstance(test, Dataset) and len(datasets) == 1
    tests = dict.fromkeys(datasets, test) if is_alone else _by_name(test, "test")
    if tests.keys() != datasets.keys():
        raise ParameterError("test must be a dict with the same names as datasets")
    return tests


def _prepared(
    datasets: Mapping[str, Dataset], tests: Mapping[str, Dataset], plan: Plan, uses_features: bool
) -> dict[str, EvaluationSet]:
    """Each set's usable features, and the rows that it is tested on."""
    sets = datasets.values()
    if unknown := [str(name) for name in plan.ignore if not any(d.has_feature(name) for d in sets)]:
        raise ParameterError(f"no data set has a feature {listed(unknown)} to ignore")
    columns = {
        name: Columns(plan.ignore, text_names(plan.text), plan.recalling(data), uses_features)
        for name, data in datasets.items()
    }
    if not tests:
        folding = plan.folds, plan.repeats, plan.random_state
        return {name: in_folds(data, columns[name], *folding) for name, data in datasets.items()}
    return {
        name: with_test_set(data, tests[name], columns[name]) for name, data in datasets.items()
    }


def _with_files(
    sets: Mapping[str, EvaluationSet],
    given: Mapping[str, Dataset],
    tests: Mapping[str, Dataset],
    plan: Plan,
    workspace: Workspace,
) -> dict[str, EvaluationSet]:
    found = {}
    for name, rows in sets.items():
        inputs = [given[name], tests[name]] if tests else [given[name]]
        files = SetFiles(name, inputs, rows.given_rows, rows.data.label_names, plan.to, workspace)
        found[name] = replace(rows, files=files)
    return found


def _run_folds(
    sets: Mapping[str, EvaluationSet],
    steps: Mapping[str, Method],
    setup: Setup,
    plan: Plan,
    workspace: Workspace | None,
) -> SeriesByCase:
    with limit_cores(plan.n_jobs):
        sets = {name: _with_shared_work(rows, setup) for name, rows in sets.items()}
    jobs = [
        (name, fold, *method)
        for name, rows in sets.items()
        for method in steps.items()
        for fold in range(len(rows.tests))
    ]
    with ExitStack() as stack:
        if plan.scheduler is None:
            stack.enter_context(workspace.guarded() if workspace else nullcontext())
            done = workers.on_this_machine(sets, jobs, setup, plan.n_jobs)
        else:
            client = stack.enter_context(workers.cluster_at(plan.scheduler))
            if workspace:
                stack.callback(workers.on_every_worker, client, workspace.clear)
            done = workers.on_cluster(sets, jobs, setup, client)
        return _gather(sets, jobs, stack.enter_context(closing(done)))


def _conclusions(
    given: Mapping[str, Dataset],
    sets: Mapping[str, EvaluationSet],
    series: SeriesByCase,
    methods: list[str],
    setup: Setup,
    plan: Plan,
) -> Evaluation:
    designs = {name: _design(given[name], rows, setup, plan) for name, rows in sets.items()}
    baselines = BASELINES if setup.baselines else ()
    evaluation = conclusions(series, designs, methods, baselines, plan.metrics[0])
    if plan.search != "exact":
        runs = [run for of_method in series.values() for run in of_method.values()]
        evaluation.recall = min(outcome.training.recall for run in runs for outcome in run.outcomes)
    evaluation.notes = list(warnings_of(evaluation, sets))
    for files in filter(None, (rows.files for rows in sets.values())):
        evaluation.notes += files.warnings(list(map(str, plan.ignore)))
    evaluation.preparation = {
        name: list(preparation(rows, plan.scale, not setup.trains)) for name, rows in sets.items()
    }
    if setup.bootstrap:
        evaluation.leaked_rows = {name: rows.leaked for name, rows in sets.items()}
    return evaluation


def _design(given: Dataset, rows: EvaluationSet, setup: Setup, plan: Plan) -> Design:
    tested = np.concatenate(rows.tests)
    no_features = [*text_names(plan.text), *plan.ignore, str(plan.recalling(given).group)]
    return Design(
        given.origin,
        test_per_train=None if setup.bootstrap else 1 / (plan.folds - 1),
        units=tested if rows.groups is None else rows.groups[tested],
        sharper_test=sharper_test(1 if setup.bootstrap else plan.folds, plan.repeats),
        caveats=list(unread_text(given, but=no_features)) if setup.trains else [],
        had_leaks=rows.leaked > 0,
    )


def _with_shared_work(rows: EvaluationSet, setup: Setup) -> EvaluationSet:
    """What every fold would do alike is done once here. None of it sees a label."""
    if rows.data.schema.corpus is not None:
        _ = rows.data.schema.corpus.counts
    elif _searches_the_same_rows_often(rows, setup):
        return replace(rows, neighbors=deep_lists(Metric(rows.data, setup.scale), rows.data.X))
    return rows


def _searches_the_same_rows_often(rows: EvaluationSet, setup: Setup) -> bool:
    """A missing number is filled with its fold's mean, which makes it another row in each fold."""
    numbers = np.flatnonzero(np.isin(rows.data.kinds, (Kind.NUMERIC, Kind.INTEGER)))
    return (
        len(rows.tests) > 1
        and setup.search == "exact"
        and any(model.uses_neighbors for model in setup.classifiers.values())
        and not np.isnan(stored_values(take_columns(rows.data.X, numbers))).any()
    )


def _gather(
    sets: Mapping[str, EvaluationSet], jobs: Sequence[workers.Job], done: Iterator[Outcomes]
) -> SeriesByCase:
    """Only one method's scores are held."""
    found: SeriesByCase = {}
    for outcomes, (name, fold, *_) in zip(track(done, "Evaluating", len(jobs)), jobs, strict=True):
        for (classifier, method), outcome in outcomes.items():
            series = found.setdefault((name, classifier), {}).setdefault(method, MethodOutcomes())
            series.add(outcome)
            if fold == len(sets[name].tests) - 1:
                series.close(sets[name].data.label_names)
    return found


def _by_name(given: Any, role: str) -> Mapping[str, Dataset]:
    found = {given.origin: given} if isinstance(given, Dataset) else given
    if not isinstance(found, Mapping) or {type(item) for item in found.values()} != {Dataset}:
        raise ParameterError(f"{role} must be a Dataset from mlbalance.read, or a dict of them")
    return found
