"""A word as it must be typed in the user's shell, for a command that we suggest."""

import os
import re
import shlex

IS_WINDOWS = os.name == "nt"


def shell_word(text: str, always_quoted: bool = False) -> str:
    """cmd.exe knows only double quotes, which PowerShell takes too."""
    if not IS_WINDOWS:
        return posix_word(text, always_quoted)
    if re.fullmatch(r"[\w.:/\\+-]+", text) and not always_quoted:
        return text
    # Backslashes count only before a quote mark.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""') + '"'


def posix_word(text: str, always_quoted: bool = False) -> str:
    """For files too, whose bytes must not depend on the system. zsh expands a word such as =0."""
    word = shlex.quote(text)
    return f"'{text}'" if word == text and (always_quoted or text.startswith("=")) else word
