"""`mlbalance auto`: a resampler's command, with the evaluation behind its choice."""

import os
from collections.abc import Iterator
from typing import Any

from rich.console import Console, RenderableType

from mlbalance.auto import Auto, Choice
from mlbalance.cli.commands.resample import Addition, resample, resampler_command
from mlbalance.cli.options import find_own_classes, scheduler_option
from mlbalance.cli.reports import evaluation_report
from mlbalance.cli.reports.documents import evaluation_document
from mlbalance.cli.reports.recipes import Recipe, Recipes, recipe_lines
from mlbalance.cli.run import CommandResult, Run
from mlbalance.core.messages import printable
from mlbalance.core.parallel import cores
from mlbalance.data.resampling import Resampling
from mlbalance.evaluation.specs import as_classifier, as_classifiers
from mlbalance.formats.data_file import DataFile


def _choose_and_resample(
    run: Run, name: str, auto: Auto, scheduler: str | None, **values: Any
) -> CommandResult:
    find_own_classes([auto.classifier, *auto.methods])
    auto.set_params(scheduler=scheduler, n_jobs=cores())
    if as_classifier(auto.classifier).command:
        auto.set_params(to=values["to"])

    def grounds(file: DataFile, auto: Auto, choice: Resampling) -> Addition:
        assert isinstance(choice, Choice)
        to = ["--to", values["to"]] if values["to"] else []
        target = [values["out"], *to] if values["out"] not in (None, os.devnull) else []
        unused = [str(name) for name in (*auto.ignore, auto.group) if name is not None]
        book, (verdict,) = Recipes(run, file, values["source"], unused), choice.evaluation.verdicts
        command = book.command(choice.method, target) or None
        classifiers = as_classifiers([auto.setting("classifier")])
        recipes = book.of(verdict, classifiers[verdict.classifier], choice.tried)
        evaluation = evaluation_document(choice.evaluation, [recipes], classifiers)
        evaluation["instances"] = choice.judged_rows
        document = {"chosen": choice.chosen, "command": command, "evaluation": evaluation}
        others = [recipe for recipe in recipes if recipe.option != choice.chosen]
        return Addition(
            document,
            lambda console: _report(console, auto, choice, command, others),
            shows_balance=choice.chosen is not None,
        )

    return resample(run, name, auto, **values, addition=grounds)


def _report(
    console: Console, auto: Auto, choice: Choice, command: str | None, recipes: list[Recipe]
) -> Iterator[RenderableType]:
    evaluation, scheme = (
        choice.evaluation,
        evaluation_report.folding(auto.folds, auto.repeats, auto.group),
    )
    if choice.judged_rows < len(choice.data):
        scheme += f", on a sample of {choice.judged_rows:,} rows"
    metrics = list(dict.fromkeys([auto.metric, *evaluation_report.COLUMNS]))[
        : len(evaluation_report.COLUMNS)
    ]
    schemes = {evaluation[0].dataset: scheme}
    classifiers = as_classifiers([auto.setting("classifier")])
    yield from evaluation_report.score_tables(console, evaluation, metrics, schemes, classifiers)
    yield from evaluation_report.preparation_lines(console, evaluation)
    yield ""
    (case,) = evaluation.cases().values()
    yield from evaluation_report.verdict_lines(console, case, evaluation.verdicts[0])
    yield from recipe_lines(recipes)
    if command:
        yield from ["This gives the same rows:", printable(f"  {command}")]
    yield ""


auto = scheduler_option(resampler_command("auto", Auto, _choose_and_resample))
