"""The baselines, and the parts of mlbalance that are timed alone. Each runs as its own process.

    python -m benchmarks.probes NAME ARGUMENT...

A probe that prints a number is timed by that number, and the others by their whole process.
Imports are local, so that no probe pays for another's.
"""

import io
import sys
import time
from contextlib import contextmanager, redirect_stderr
from pathlib import Path


@contextmanager
def stopwatch():
    start = time.perf_counter()
    yield
    print(time.perf_counter() - start)


def imports():
    import click  # noqa: F401
    import numpy  # noqa: F401
    import rich.table  # noqa: F401
    import scipy.sparse  # noqa: F401


def liac_load(path, sparse=False):
    import arff

    with Path(path).open() as file:
        return arff.load(file, return_type=arff.LOD if sparse else arff.DENSE)


def liac_dump(loaded, target):
    import arff

    with Path(target).open("w") as file:
        arff.dump(loaded, file)


def liac_copy(path, target):
    liac_dump(liac_load(path), target)


def _synthetic_scores(rows, labels=500):
    """32-bit probabilities, made in blocks so that the peak memory is the tuner's."""
    import numpy as np

    rng, shares = np.random.default_rng(0), np.geomspace(0.3, 0.001, labels)
    Y, scores = np.empty((int(rows), labels), np.int8), np.empty((int(rows), labels), np.float32)
    for start in range(0, len(Y), 1000):
        own = Y[start : start + 1000] = rng.random((1000, labels)) < shares
        scores[start : start + 1000] = 1 / (1 + np.exp(3 - 2 * own - rng.normal(size=own.shape)))
    return Y, scores


def write_scores(truth_path, scores_path, labels):
    """300,000 rows with ids. The scores have four decimals, and their rows another order."""
    import pandas as pd

    Y, scores = _synthetic_scores(300_000, int(labels))
    ids = pd.Index([f"doc{row:07}" for row in range(len(Y))], name="id")
    names = [f"label{number}" for number in range(int(labels))]
    pd.DataFrame(Y, ids, names).to_csv(truth_path)
    shuffled = pd.DataFrame(scores, ids, names).sample(frac=1, random_state=0)
    shuffled.to_csv(scores_path, float_format="%.4f")


def our_thresholds(rows):
    from mlbalance import tune_thresholds

    Y, scores = _synthetic_scores(rows)
    with redirect_stderr(io.StringIO()), stopwatch():
        tune_thresholds(Y, scores)


def our_score(rows):
    from mlbalance import score

    Y, scores = _synthetic_scores(rows)
    with stopwatch():
        score(Y, scores)


def sklearn_curves(rows):
    from sklearn.metrics import precision_recall_curve

    Y, scores = _synthetic_scores(rows)
    with stopwatch():
        for truth, own in zip(Y.T, scores.T, strict=True):
            precision_recall_curve(truth, own)


def write_texts(path, rows):
    """Texts of 40 made-up words that follow Zipf's law, and 30 tags that each favour some."""
    import numpy as np
    import pandas as pd

    rng, rows, letters = np.random.default_rng(0), int(rows), list("etaoinshrdlcumwfgypbvk")
    words = np.array(["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(30_000)])
    Y = rng.random((rows, 30)) < np.geomspace(0.3, 0.005, 30)
    drawn = (len(words) ** rng.random((rows, 40))).astype(int) - 1
    row, tag = np.nonzero(Y)
    for _ in range(2):
        drawn[row, rng.integers(40, size=len(row))] = (
            100 + 20 * tag + rng.integers(20, size=len(row))
        )
    tags = ["|".join(f"tag{number}" for number in np.flatnonzero(own)) for own in Y]
    pd.DataFrame({"text": list(map(" ".join, words[drawn])), "tags": tags}).to_csv(
        path, index=False
    )


def write_numbers(path, rows=300_000):
    """Twenty features, and ten labels that follow the first ten."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20))
    labels = pd.DataFrame(X[:, :10] + rng.normal(size=(rows, 10)) > 2).astype(int)
    table = pd.DataFrame(X.round(4)).add_prefix("x").join(labels.add_prefix("label"))
    table.to_csv(path, index=False)


def write_short_texts(path, rows=400_000):
    import json

    with Path(path).open("w") as file:
        for row in range(rows):
            text = (
                f"some made-up words of about the length of a short comment, with the number {row}"
            )
            tags = [f"topic{row % 7}", f"rare{row**2 % 43}"]
            print(json.dumps({"id": row, "text": text, "tags": tags}), file=file)


def write_many_columns(path, kind, shape=(500, 20_000)):
    """As gene expression and word counts have."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    X = rng.poisson(0.1, shape) if kind == "counts" else rng.lognormal(size=shape).round(3)
    labels = pd.DataFrame(rng.random((len(X), 5)) < 0.2).astype(int).add_prefix("label")
    pd.DataFrame(X).add_prefix("x").join(labels).to_csv(path, index=False)


def arrow_read(path):
    import pyarrow.csv

    pyarrow.csv.read_csv(path)


def write_coco(path, images=40_000, boxes=300_000):
    """Each box has an outline of 24 points, as in COCO's own files."""
    import json
    import random

    draw = random.Random(0)
    shares = [1 / rank for rank in range(1, 81)]
    coco = {
        "images": [
            {"id": id, "file_name": f"{id:012}.jpg", "width": 640, "height": 480}
            for id in range(images)
        ],
        "annotations": [
            {"id": id, "image_id": draw.randrange(images), "category_id": category, "iscrowd": 0}
            | {
                "bbox": [round(400 * draw.random(), 2) for _ in range(4)],
                "segmentation": [[round(400 * draw.random(), 2) for _ in range(48)]],
                "area": 1000 * draw.random(),
            }
            for id, category in enumerate(draw.choices(range(80), shares, k=boxes))
        ],
        "categories": [{"id": id, "name": f"thing {id}"} for id in range(80)],
    }
    Path(path).write_text(json.dumps(coco))


def json_copy(path, target):
    import json

    Path(target).write_text(json.dumps(json.loads(Path(path).read_text())))


def pandas_copy(path, target):
    import pandas as pd

    pd.read_csv(path).to_csv(target, index=False)


def write_embeddings(path, rows=1_310_000, length=768):
    """In Arrow's default row groups of a million rows, so that one is larger than the cap."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    from benchmarks.workloads import skewed_labels

    rng, rows = np.random.default_rng(0), int(rows)
    labels = skewed_labels(rng, rng.normal(size=(rows, 4)), 20)
    starts = np.append(0, np.cumsum(labels.sum(axis=1)))
    names = pa.array([f"topic {at}" for at in range(20)]).take(np.nonzero(labels)[1])
    values = rng.random(rows * length, np.float32)
    columns = {
        "id": np.arange(rows),
        "embedding": pa.LargeListArray.from_arrays(np.arange(rows + 1) * length, values),
        "tags": pa.ListArray.from_arrays(starts, names),
    }
    pq.write_table(pa.table(columns), path)


def sklearn_neighbors(X, k):
    from sklearn.neighbors import NearestNeighbors

    NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X).kneighbors()


def liac_sklearn_dense(path, features, target):
    import numpy as np

    loaded = liac_load(path)
    sklearn_neighbors(np.array([row[: int(features)] for row in loaded["data"]]), 3)
    liac_dump(loaded, target)


def liac_sklearn_sparse(path, features, target):
    import scipy.sparse

    loaded = liac_load(path, sparse=True)
    cells = [
        (at, column, float(value))
        for at, row in enumerate(loaded["data"])
        for column, value in row.items()
        if column < int(features)
    ]
    rows, columns, values = zip(*cells, strict=True)
    sklearn_neighbors(scipy.sparse.csr_matrix((values, (rows, columns))), 3)
    liac_dump(loaded, target)


def sklearn_search(path):
    import sklearn.neighbors  # noqa: F401

    import mlbalance

    X = mlbalance.read(path).X
    with stopwatch():
        sklearn_neighbors(X, 5)


def our_search(path):
    import mlbalance
    from mlbalance.neighbors import Metric, Search

    data = mlbalance.read(path)
    with stopwatch():
        Search(Metric(data, "range"), data.X).nearest(3, data.complete, data.complete)


def sampled_mlenn(path, out):
    """Prints the seconds of a whole exact `mlenn`, with its search scaled up from a sample."""
    began = time.perf_counter()
    import numpy as np

    from mlbalance.cli.app import run
    from mlbalance.neighbors import Search

    find, skipped = Search._find, []

    def timed(*arguments):
        start = time.perf_counter()
        return find(*arguments), time.perf_counter() - start

    def find_some(search, k, queries, among):
        sample = np.random.default_rng(0).permutation(queries)[:8192]
        find(search, k, sample[:1], among)  # makes the sketch, which is kept
        _, fixed = timed(search, k, sample[:1], among)
        found, seconds = timed(search, k, sample, among)
        skipped.append((seconds - fixed) * (len(queries) / len(sample) - 1) - 2 * fixed)
        return np.resize(found, (len(queries), k))

    Search._find = find_some
    with redirect_stderr(io.StringIO()):
        assert run(["mlenn", "-q", path, out]) == 0
    print(time.perf_counter() - began + sum(skipped))


def even_plan(path):
    import mlbalance
    from mlbalance.resamplers.shared.even_plan import even_plan

    data = mlbalance.read(path)
    with stopwatch():
        even_plan(data.labelsets.table, data.measures.counts, len(data))


def products(path):
    import numpy as np

    import mlbalance

    X = mlbalance.read(path).X.astype(np.float32)
    scores = np.empty((1024, len(X)), np.float32)
    with stopwatch():
        for start in range(0, len(X), len(scores)):
            block = X[start : start + len(scores)]
            np.matmul(block, X.T, out=scores[: len(block)])


def writer(path):
    """Writing the kept rows and as many synthetic ones, without the search or the disk."""
    import numpy as np

    from mlbalance.data.resampling import Resampling
    from mlbalance.data.synthesis import Interpolator
    from mlbalance.formats import arff as codec
    from mlbalance.formats.data_file import OutputRows
    from mlbalance.formats.options import ReadOptions

    file = codec.read(path, ReadOptions())
    data, rng = file.data, np.random.default_rng(0)
    rows, interpolator = np.arange(len(data)), Interpolator(data, rng, "feature")
    plan = Resampling(
        data, rows, rows, rng.permutation(rows), data.labelsets.of_row, interpolator=interpolator
    )
    with stopwatch():
        for _ in codec.writer(file, "arff").encode(OutputRows(plan, "benchmark")):
            pass


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
