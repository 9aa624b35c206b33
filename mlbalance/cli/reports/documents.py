"""The JSON reports. Users' programs read the keys that docs/scripting.md lists."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from mlbalance.core.measures import Measures
from mlbalance.core.messages import Message, with_flags
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.version import __version__

if TYPE_CHECKING:  # `stats` need not wait for these
    from mlbalance.evaluation.classifiers import Classifier
    from mlbalance.evaluation.findings import Evaluation, Result
    from mlbalance.resamplers.base import Resampler
    from mlbalance.splitting.parts import Parts


def stats_document(data: Dataset, measures: Measures) -> dict[str, Any]:
    columns = measures.counts.tolist(), measures.irlbl.tolist(), measures.minority.tolist()
    titles = dict(zip(data.label_names, data.schema.titles, strict=False))
    missing = data.unknown.counts.tolist()  # no resampler adds or removes an unknown label
    return {
        "instances": measures.instances,
        "features": len(data.feature_names),
        "labelsets": measures.labelsets,
        "cardinality": measures.cardinality,
        "density": measures.density,
        "mean_ir": measures.mean_ir,
        "max_ir": measures.max_ir,
        "cvir": measures.cvir,
        "scumble": measures.scumble,
        "missing_labels": sum(missing),
        "labels": [
            {
                "name": name,
                "count": count,
                "irlbl": irlbl,
                "minority": minority,
                "missing": unknown,
                "scumble": scumble,
            }
            | ({"class_name": titles[name]} if titles else {})
            for name, count, irlbl, minority, unknown, scumble in zip(
                data.label_names, *columns, missing, measures.label_scumble.tolist(), strict=True
            )
        ],
    }


def resampling_document(
    method: str, resampler: "Resampler", resampling: Resampling
) -> dict[str, Any]:
    data = resampling.data
    return {
        "method": method,
        "parameters": resampler.settings(),
        "added": resampling.added,
        "removed": resampling.removed,
        "before": stats_document(data, data.measures),
        "after": stats_document(data, resampling.measures),
        **{fact.code: fact.values for fact in resampling.facts},
    }


def parts_document(parts: "Parts", files: Sequence[str], has_groups: bool) -> list[dict[str, Any]]:
    names, totals = parts.data.label_names, parts.data.labels.counts.tolist()
    return [
        {
            "name": part,
            "file": file,
            "instances": len(rows),
            "groups": parts.groups_in(rows) if has_groups else None,
            "labels": [
                {"name": name, "count": count, "share": count / total if total else None}
                for name, count, total in zip(names, counts.tolist(), totals, strict=True)
            ],
        }
        for (part, rows), file, counts in zip(parts.rows.items(), files, parts.counts, strict=True)
    ]


def shared_keys(warnings: Sequence[Message]) -> dict[str, Any]:
    """What every command's document ends with."""
    return {
        "version": __version__,
        "warnings": [with_flags(warning) for warning in warnings],
        "notices": [{"code": warning.code, "text": with_flags(warning)} for warning in warnings],
    }


def evaluation_document(
    evaluation: "Evaluation",
    recipes: Sequence[Sequence[Any]],
    classifiers: Mapping[str, "Classifier"],
) -> dict[str, Any]:
    """`recipes` has those of each verdict."""
    return {
        "results": [_entry(result) for result in evaluation],
        "baselines": [_entry(result) for result in evaluation.baselines],
        "verdicts": [
            vars(verdict)
            | {"text": with_flags(verdict.text), "recipes": [recipe._asdict() for recipe in advice]}
            for verdict, advice in zip(evaluation.verdicts, recipes, strict=True)
        ],
        "preparation": [
            {"dataset": dataset, "code": fact.code, "text": with_flags(fact)}
            for dataset, facts in evaluation.preparation.items()
            for fact in facts
        ],
        "leaks": [
            {"dataset": dataset, "leaked_rows": rows}
            for dataset, rows in evaluation.leaked_rows.items()
        ],
        "programs": [
            {"classifier": name, "command": classifier.command}
            for name, classifier in classifiers.items()
            if classifier.command
        ],
        "friedman": [test._asdict() for test in evaluation.friedman],
    } | ({} if evaluation.recall is None else {"search": {"recall": evaluation.recall}})


def _entry(result: "Result") -> dict[str, Any]:
    error = result.error and with_flags(result.error)
    figures = asdict(replace(result, labels=()))  # copying 30,000 labels would be slow
    return figures | {"error": error, "labels": result.labels}
