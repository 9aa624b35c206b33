"""One line of a report, for a Python caller."""

from typing import Any


class Figures(dict[str, Any]):
    """A dict with the keys of the JSON. They are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]
