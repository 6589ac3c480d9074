"""ELAN's `.eaf` files."""

import mimetypes
import re
from collections import defaultdict
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline
from alf_surg.labels.cells import number_cell
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet, choose
from alf_surg.labels.stamps import UNFAMILIAR, digest, milliseconds

PHASES, GUESSES, NOTE = "phase", "model's confidence", "model's note"
"""The tiers of an export. The second repeats the first, so a row that no longer matches it has been corrected."""
VIDEO, STAMP = "alf-surg video", "alf-surg stamp"
_NOT_XML = "[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]"
"""XML cannot hold these, so they are written as Excel writes them: `_x001B_`."""
_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


class _Span(NamedTuple):
    start: float
    end: float
    shared_out: bool = False
    """Whether the file gives no times for it, so that it gets an even share of the time around it."""


def read(path: Path, root: Element, options: LabelOptions) -> list[Sheet]:
    tiers = {tier.attrib["TIER_ID"]: tier.findall("ANNOTATION/*") for tier in root.iter("TIER")}
    filled = [name for name, tier in tiers.items() if any(map(_value, tier)) and name not in (GUESSES, NOTE)]
    if not filled:
        raise AlfSurgError(f"{path}: has no annotations.")
    name = choose(path, "tier", filled, options.tier, "--tier")
    spans = _spans(root, tiers)
    guesses = {}
    for guess in tiers.get(GUESSES, ()):
        confidence, _, phase = _value(guess).partition(" ")
        guesses[spans[guess.attrib["ANNOTATION_ID"]], phase] = float(confidence or 0)

    properties = {each.get("NAME"): _unescape(each.text) for each in root.iterfind("HEADER/PROPERTY")}
    video, origin = _media(root)
    rows = []
    for annotation in filter(_value, tiers[name]):
        span, phase = spans[place := annotation.attrib["ANNOTATION_ID"]], _value(annotation)
        start, end = (span.start + origin) / 1000, (span.end + origin) / 1000
        rows.append(Row(properties.get(VIDEO, video), start, end, phase, place, guesses.get((span, phase))))
    if untimed := sum(spans[str(row.place)].shared_out for row in rows):
        warn(f"{path}: {untimed} annotations of {name!r} have no times, and get even shares of their parent's.")
    return [Sheet(path, "ELAN", rows, unit="ms", noun="annotation", stamp=properties.get(STAMP))]


def write(timeline: Timeline, recording: Recording | None = None) -> str:
    """ELAN plays one file, so only a recording that is one file is linked; by its name, not percent-encoded."""
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="alf-surg", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if recording and len(recording.parts) == 1 and not (path := recording.parts[0].path).is_dir():
        kind, name = mimetypes.guess_type(path.name)[0] or "video/*", path.name
        SubElement(
            header, "MEDIA_DESCRIPTOR", MEDIA_URL=f"file:///{name}", MIME_TYPE=kind, RELATIVE_MEDIA_URL=f"./{name}"
        )
    SubElement(header, "PROPERTY", NAME=VIDEO).text = timeline.video
    SubElement(header, "PROPERTY", NAME=STAMP).text = digest(timeline)

    guessed = [(each, each.confidence) for each in timeline if each.confidence is not None]
    tiers = {
        PHASES: [(each.start, each.end, each.phase) for each in timeline],
        GUESSES: [(each.start, each.end, f"{number_cell(share)} {each.phase}") for each, share in guessed],
        NOTE: [(0.0, timeline.end, UNFAMILIAR)] if timeline.unfamiliar else [],
    }
    order = SubElement(root, "TIME_ORDER")
    for name, annotations in tiers.items():
        if annotations or name == PHASES:
            _add_tier(root, order, name, annotations)
    order[:] = sorted(order, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(order) // 2)
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="stretch", TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false")
    indent(root)
    text = re.sub(_NOT_XML, lambda letter: f"_x{ord(letter[0]):04X}_", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _add_tier(root: Element, order: Element, name: str, annotations: list[tuple[float, float, str]]) -> None:
    tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="stretch", TIER_ID=name)
    for start, end, value in annotations:
        fields = {"ANNOTATION_ID": f"a{len(order) // 2 + 1}"}
        for key, seconds in (("TIME_SLOT_REF1", start), ("TIME_SLOT_REF2", end)):
            fields[key] = f"ts{len(order) + 1}"
            SubElement(order, "TIME_SLOT", TIME_SLOT_ID=fields[key], TIME_VALUE=str(milliseconds(seconds)))
        annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", fields)
        SubElement(annotation, "ANNOTATION_VALUE").text = value


def _value(annotation: Element) -> str:
    return _unescape(annotation.findtext("ANNOTATION_VALUE")).strip()


def _unescape(text: str | None) -> str:
    return re.sub("_x((?:00[01]|FFF)[0-9A-F])_", lambda code: chr(int(code[1], 16)), text or "")


def _media(root: Element) -> tuple[str, float]:
    """The first linked video, and the millisecond in it at which the annotations' time begins."""
    for media in root.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        if not media.get("MIME_TYPE", "").startswith("audio"):
            return media.get("MEDIA_URL") or media.get("RELATIVE_MEDIA_URL", ""), float(media.get("TIME_ORIGIN", 0))
    return "", 0.0


def _spans(root: Element, tiers: dict[str, list[Element]]) -> dict[str, _Span]:
    """Every annotation's milliseconds, by its id. One that refers to another takes, or shares, that one's."""
    slots = {slot.attrib["TIME_SLOT_ID"]: float(slot.get("TIME_VALUE", "nan")) for slot in root.iter("TIME_SLOT")}
    spans: dict[str, _Span] = {}
    children: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, tier in tiers.items():
        spans |= _aligned([each for each in tier if each.tag == "ALIGNABLE_ANNOTATION"], slots)
        for each in tier:
            if each.tag == "REF_ANNOTATION":
                children[each.attrib["ANNOTATION_REF"]][name].append(each.attrib["ANNOTATION_ID"])
    parents = list(spans)
    while parents:
        start, end, shared_out = spans[parent := parents.pop()]
        for siblings in children.pop(parent, {}).values():
            edges = np.linspace(start, end, len(siblings) + 1).tolist()
            for child, share in zip(siblings, pairwise(edges), strict=True):
                spans[child] = _Span(*share, shared_out or len(siblings) > 1)
            parents.extend(siblings)
    return spans


def _aligned(annotations: list[Element], slots: dict[str, float]) -> dict[str, _Span]:
    """Slots that have no time are spread evenly between those that have, as ELAN draws them."""
    pairs = {
        each.attrib["ANNOTATION_ID"]: (each.attrib["TIME_SLOT_REF1"], each.attrib["TIME_SLOT_REF2"])
        for each in annotations
    }
    used = list(dict.fromkeys(slot for pair in pairs.values() for slot in pair))
    given = np.array([slots[slot] for slot in used])
    timed = np.flatnonzero(np.isfinite(given))
    if not len(timed):
        return {}
    times = dict(zip(used, np.interp(np.arange(len(used)), timed, given[timed], np.nan, np.nan).tolist(), strict=True))
    return {
        name: _Span(times[start], times[end], (times[start], times[end]) != (slots[start], slots[end]))
        for name, (start, end) in pairs.items()
    }
