"""Running the user's own classifiers and resamplers, repeatably and without a traceback."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mlbalance.core.messages import DataError


def nested_parameters(model: Any, name: str) -> dict[str, Any]:
    """The parameters of this name in a scikit-learn estimator and in those that it holds."""
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    return {key: value for key, value in parameters.items() if key.split("__")[-1] == name}


def fresh_copy(model: Any, seed: int) -> Any:
    """A copy that carries nothing from one fold to the next, and whose unset seeds are set."""
    cloned = hasattr(model, "__sklearn_clone__")  # which also forgets an earlier fit
    model = model.__sklearn_clone__() if cloned else copy.deepcopy(model)
    unset = [
        key for key, value in nested_parameters(model, "random_state").items() if value is None
    ]
    if unset:
        model.set_params(**dict.fromkeys(unset, seed))
    elif getattr(model, "random_state", seed) is None:
        model.random_state = seed
    return model


@contextmanager
def blaming(model: Any) -> Iterator[None]:
    """Whatever goes wrong in the block becomes an error that names the model."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())
        raise DataError(
            f"{type(model).__name__} raised {type(error).__name__}: {reason}"
        ) from error
