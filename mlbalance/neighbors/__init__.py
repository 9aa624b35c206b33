"""The one distance between rows, and the one exact search for nearest neighbours."""

from mlbalance.neighbors.metric import Metric
from mlbalance.neighbors.search import Search

__all__ = ["Metric", "Search"]
