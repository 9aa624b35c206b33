"""What `score` returns."""

import math
from dataclasses import dataclass, field
from typing import Any

from mlbalance import migrations
from mlbalance.core.frames import frame
from mlbalance.core.messages import counted


@dataclass(frozen=True, eq=False)
class Report:
    """What `score` returns. It has the keys of the command's JSON."""

    metrics: dict[str, float]
    labels: list[dict[str, Any]]
    intervals: dict[str, list[float]] = field(default_factory=dict)

    __setstate__ = migrations.restore_report

    def __repr__(self) -> str:
        figures = f"macro-F {self._shown('macro_f')}, micro-F {self._shown('micro_f')}"
        return f"<Report: {counted(len(self.labels), 'label')}, {figures}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each label, as `score --export` writes it."""
        return frame(list(map(flat, self.labels)))

    def _shown(self, metric: str) -> str:
        ends = " to ".join(f"{end:.3f}" for end in self.intervals.get(metric, ()))
        return f"{self.metrics[metric]:.3f}" + (f" ({ends})" if ends else "")


def flat(label: dict[str, Any]) -> dict[str, Any]:
    """A label's figures, each as one cell of a table."""
    cells = dict(label)
    if "f_interval" in cells:
        cells["f_low"], cells["f_high"] = cells.pop("f_interval")
        mistake = cells.pop("mistaken_for") or {}
        cells |= {"mistaken_for": mistake.get("name"), "mistaken_rows": mistake.get("rows")}
    return cells


def lowest_of(labels: list[dict[str, Any]], figure: str) -> float | None:
    """Precision is a share of the predictions, and the other figures of the true rows.

    A label that every row has has no AUC.
    """
    base = "predicted" if figure == "precision" else "count"
    values = (label[figure] for label in labels if label[base])
    return min((value for value in values if not math.isnan(value)), default=None)
