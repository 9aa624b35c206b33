"""What the shell offers for a command's values. click itself completes commands and flags."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

FILE_METAVARS = ("IN", "OUT", "[OUT]", "DATASET", "DATASET...")


class _Completing(click.types.StringParamType):
    """Text as it was typed. Unlike click.Path and click.Choice, it leaves the checking to us."""

    def __init__(self, offers: Callable[[str], list[CompletionItem]]) -> None:
        self.offers = offers

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return self.offers(incomplete)


def add_completion(command: click.Command) -> None:
    """Each value's placeholder in the help, such as FILE.csv or UG|OG|PG, says what it can be."""
    for parameter in command.params:
        if parameter.type is click.STRING and (offers := _offers(parameter.metavar or "")):
            parameter.type = _Completing(offers)


def _offers(metavar: str) -> Callable[[str], list[CompletionItem]] | None:
    if metavar == "OUTDIR":
        return lambda typed: [CompletionItem(typed, "dir")]
    if metavar in FILE_METAVARS or metavar.startswith("FILE"):
        return lambda typed: [CompletionItem(typed, "file")]
    if len(choices := metavar.split("|")) > 1 and all(map(str.isidentifier, choices)):
        return lambda typed: [
            CompletionItem(choice) for choice in choices if choice.startswith(typed)
        ]
    return None
