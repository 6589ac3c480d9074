"""MultiBypass140's JSON: one file a video, with `phases` and `steps` in milliseconds."""

from pathlib import Path
from typing import Any

from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet, choose, label_text

OUT_OF_BODY, ADVERSE_EVENT = "out_of_body", "severe_index"
"""Ids 12 and 13. They stand in the list of phases, but lie on top of the real ones."""


def recognizes(document: Any) -> bool:
    """A procedure or an adapter's config has `phases` too, but no times in them."""
    phases = document.get("phases") if isinstance(document, dict) else None
    return isinstance(phases, list) and all(isinstance(item, dict) and "name" not in item for item in phases)


def read(path: Path, document: dict[str, Any], options: LabelOptions) -> list[Sheet]:
    tier = choose(path, "list", document.keys(), options.tier or "phases", "--tier")
    rows = [
        Row("", float(item["start"]) / 1000, float(item["end"]) / 1000, label_text(item["label_name"]), number)
        for number, item in enumerate(document[tier], start=1)
    ]
    return [Sheet(path, "MultiBypass140", [row for row in rows if row.phase != ADVERSE_EVENT], unit="ms", noun="item")]
