"""The containers that an oversampler returned, for as long as they live.

A pipeline hands its next step only X and Y, which do not show that some rows were made from others.
"""

from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

_OUTPUTS: WeakValueDictionary[int, Any] = WeakValueDictionary()


def remember(container: Any) -> None:
    with suppress(TypeError):  # Python has no weak reference to a list
        _OUTPUTS[id(container)] = container


def is_output(container: Any) -> bool:
    return id(container) in _OUTPUTS
