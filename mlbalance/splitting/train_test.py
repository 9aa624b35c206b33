"""`mlbalance.split`"""

import os
from pathlib import Path
from typing import Any

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.files import stem
from mlbalance.core.messages import ParameterError, warn
from mlbalance.core.parameters import SEED, Seed, generator
from mlbalance.data.dataset import Dataset, as_dataset
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.grouping.matching import Matcher
from mlbalance.grouping.partitions import repeated_rows
from mlbalance.splitting.api import bonds_and_groups
from mlbalance.splitting.earlier_folder import (
    FolderReader,
    layouts_in,
    with_earlier_roles,
)
from mlbalance.splitting.extension import HELD_OUT, Earlier, EarlierPart, extended
from mlbalance.splitting.parts import (
    DEFAULT_TEST_SIZE,
    SIZE,
    STRATIFY,
    Parts,
    held_out_sizes,
)
from mlbalance.splitting.tallies import FREE


def split(
    Y: Any,
    test_size: float | None = None,
    *,
    validation_size: float | None = None,
    groups: Any = None,
    group_pattern: str | None = None,
    no_group: bool = False,
    group_duplicates: bool = True,
    stratify: str = "labels",
    cover: bool = False,
    extend: Any = None,
    random_state: Seed = 0,
) -> tuple[Ints, ...]:
    """Split rows into train and test parts, with every label spread evenly.

    Parameters
    ----------
    Y : array, sparse matrix, DataFrame, a list of tags for each row, or Dataset
        The labels. Only a Dataset has features too, and so duplicates and ids.
    test_size, validation_size : float or int
        A float is a share of all the rows, rounded up. An int is a number of rows.
        By default a quarter is for testing, or with `extend` the shares are the earlier ones.
    groups : array-like, or a column's name if Y is a Dataset, optional
        Rows with the same value stay in one part. The sizes are then only approached.
    group_pattern : str, optional
        A regular expression. The group is the part of that column's cell that it matches.
    no_group : bool, default False
        Go on without `groups` though an id such as `patient_id` repeats, or rows were added.
    group_duplicates : bool, default True
        Whether duplicate rows stay in one part.
    stratify : "labels" or "pairs"
        "pairs" also evens out pairs of labels, and the rows with no label.
    cover : bool
        Put each label in every part, if it has as many rows (or groups) as there are parts.
    extend : path, or a tuple of Datasets or of row numbers, optional
        An earlier split, whose rows stay in their parts: its folder, or train, (validation) and
        test. Give their row numbers only if rows were just appended since.
    random_state : int, Generator, RandomState or None
        An int gives the parts that `mlbalance split --seed` does.

    Returns
    -------
    The row numbers of train and test, or of train, validation and test, each in rising order.

    Examples
    --------
    >>> import mlbalance
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> train, test = mlbalance.split(Y, test_size=0.25)
    >>> [Y[row] for row in test]
    [[1, 0], [0, 1]]
    """
    for name, size in ("test_size", test_size), ("validation_size", validation_size):
        if size is not None:
            SIZE.check(name, size)
    STRATIFY.check("stratify", stratify)
    SEED.check("random_state", random_state)
    data, earlier = as_dataset(Y), None
    if extend is not None:
        data, earlier = _earlier(data, extend)
        test_size = test_size or earlier.share_of("test")
        validation_size = validation_size or earlier.share_of("validation")
    sizes = held_out_sizes(data, test_size or DEFAULT_TEST_SIZE, validation_size)
    options = {"no_group": no_group, "group_duplicates": group_duplicates}
    bonds, codes = bonds_and_groups(data, None, groups, group_pattern=group_pattern, **options)
    if earlier is None:
        parts = Parts.of(data, sizes, generator(random_state), codes, stratify, cover)
    else:
        parts = extended(data, sizes, generator(random_state), earlier, bonds, stratify, cover)
    warn(parts.warnings())
    return tuple(parts.rows.values())


def _earlier(data: Dataset, extend: Any) -> tuple[Dataset, Earlier]:
    """Also the data, with the group that the earlier parts have recorded."""
    file = DataFile(data, "", None)
    if isinstance(extend, str | os.PathLike):
        folder = Path(extend)
        layouts = layouts_in(folder, stem(Path(data.origin)))
        earlier, *later = FolderReader(file, ReadOptions()).read(folder, layouts).repeats
        if later or "test" not in earlier.sizes:
            raise ParameterError(f"{folder} has folds or repeats; extend those with the command")
        return with_earlier_roles(file, earlier).data, earlier
    if not isinstance(extend, list | tuple) or len(extend) not in (2, 3):
        raise ParameterError("extend must be a folder, or train, (validation) and test in a tuple")
    parts = dict(zip(HELD_OUT if len(extend) == 3 else ["train", "test"], extend, strict=True))
    if all(isinstance(part, Dataset) for part in extend):
        matcher = Matcher(data)
        earlier = Earlier.of(
            {n: EarlierPart.of(part, matcher) for n, part in parts.items()}, matcher
        )
        earlier.check_known(data, "the earlier parts")
        return with_earlier_roles(file, earlier).data, earlier
    rows = [np.asarray(part) for part in extend]
    are_numbers = all(part.ndim == 1 and part.dtype.kind in "iu" for part in rows)
    every = np.concatenate(rows) if are_numbers else np.array([-1])
    if every.min() < 0 or every.max() >= len(data) or repeated_rows(every):
        raise ParameterError(
            f"each part of extend must be a Dataset, or row numbers below {len(data):,} that no "
            "other part has"
        )
    of_row = np.full(len(data), FREE)
    of_row[every] = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return data, Earlier({name: len(part) for name, part in parts.items()}, of_row)
