"""CVAT's XML 1.1, where phases are tags on frames or the labels of tracks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats.starts import stretches
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet, choose, label_text


class _Mark(NamedTuple):
    """A tag or a shape on one frame, and the frame at which it stops holding."""

    start: int
    end: int
    label: str
    attributes: dict[str, str]
    place: str


def read(path: Path, root: Element, options: LabelOptions) -> list[Sheet]:
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise AlfSurgError(f"{path}: is the export of a project with several videos. Export each task by itself.")
    step = int(root.findtext("meta//frame_filter", "").removeprefix("step=") or 1)
    tags = list(_tags(root, step))
    marks = tags or list(_tracks(root, step))
    if not marks:
        raise AlfSurgError(
            f'{path}: holds no tags and no tracks. "CVAT for video" leaves tags out: export as "CVAT for images".'
        )
    video = (root.findtext("meta//source") or "").strip()
    rows = [
        Row(video, float(mark.start), float(mark.end), phase, mark.place)
        for mark, phase in _phases(path, marks, options.tier)
    ]
    sheet = Sheet(path, "CVAT", rows, "frames", noun="frame" if tags else "track")
    if tags and _are_starts(rows):
        sheet = replace(stretches(sheet), format="CVAT tags", step=0.0)
    return [sheet.at_rate(options.rate)]


def _tags(root: Element, step: int) -> Iterator[_Mark]:
    for image in root.iter("image"):
        frame = int(image.attrib["id"])
        for tag in image.iter("tag"):
            yield _Mark(frame, frame + step, label_text(tag.attrib["label"]), _attributes(tag), str(frame))


def _tracks(root: Element, step: int) -> Iterator[_Mark]:
    """A shape holds until its track's next one, and a shape that is `outside` ends the stretch."""
    for track in root.iter("track"):
        shapes = sorted(track.iterfind("*[@frame]"), key=lambda shape: int(shape.attrib["frame"]))
        frames = [int(shape.attrib["frame"]) for shape in shapes]
        for shape, (start, end) in zip(shapes, pairwise([*frames, max(frames, default=0) + step]), strict=True):
            if shape.get("outside") != "1":
                attributes = _attributes(track) | _attributes(shape)
                yield _Mark(start, end, label_text(track.attrib["label"]), attributes, track.get("id", "?"))


def _attributes(element: Element) -> dict[str, str]:
    return {each.attrib["name"]: (each.text or "").strip() for each in element.iterfind("attribute")}


def _phases(path: Path, marks: list[_Mark], tier: str | None) -> list[tuple[_Mark, str]]:
    """Labels are the phases, unless the user names one label to keep or an attribute that holds them."""
    labels = dict.fromkeys(mark.label for mark in marks)
    attributes = dict.fromkeys(name for mark in marks for name, value in mark.attributes.items() if value)
    if tier is None and (len(labels) > 1 or not attributes):
        return [(mark, mark.label) for mark in marks]
    tier = choose(path, "label or attribute that may be the phase", attributes | labels, tier, "--tier")
    if tier in attributes:
        return [(mark, mark.attributes[tier]) for mark in marks if mark.attributes.get(tier)]
    return [(mark, tier) for mark in marks if mark.label == tier]


def _are_starts(rows: list[Row]) -> bool:
    """Whether frames are tagged here and there, at each change or at a steady distance, rather than one by one."""
    return not any(before.end == after.start for before, after in pairwise(rows))
