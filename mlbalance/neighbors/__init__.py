"""The one distance between rows, and the exact and the approximate search for nearest neighbours.

metric       the distance
coordinates  rows as plain numbers, with their texts and embeddings
search       the interface, and how long the exact search will take
space        rows with their true distances, which rank the candidates of both searches
sketch       rows as coordinates, for fast estimates with a known error
scan         the pass over all rows that rules out nearly every pair
exact        the scans, repeated more finely where one could not tell rows apart
deep         one search of a whole set, which serves all its folds
approximate  candidates from a faiss index, with their recall measured
"""

from mlbalance.core.parameters import one_of
from mlbalance.neighbors.approximate import ApproximateSearch
from mlbalance.neighbors.metric import Metric
from mlbalance.neighbors.search import Search

SEARCHES: dict[str, type[Search]] = {"exact": Search, "approximate": ApproximateSearch}
SEARCH = one_of(*SEARCHES)

__all__ = ["SEARCH", "SEARCHES", "Metric", "Search"]
