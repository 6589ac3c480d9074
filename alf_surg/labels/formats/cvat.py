"""CVAT's XML 1.1, where phases are tags on frames or the labels of tracks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple
from xml.etree.ElementTree import Element

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats.starts import PICTURE
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import TO_THE_END, Row, Sheet, by_video, choose, label_text

_ANY_PICTURE = re.compile(r"(^|[_/-])(frames?|img|images?)$", re.IGNORECASE)


class _Mark(NamedTuple):
    """A tag or a shape on one frame. Its row lasts to the frame at which it stops holding."""

    row: Row
    attributes: dict[str, str]


def read(path: Path, root: Element, options: LabelOptions) -> list[Sheet]:
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise AlfSurgError(f"{path}: is the export of a project with several videos. Export each task by itself.")
    video = (root.findtext("meta//source") or "").strip()
    step = int(root.findtext("meta//frame_filter", "").removeprefix("step=") or 1)
    images = list(root.iter("image"))
    named = any(PICTURE.fullmatch(image.get("name", "")) for image in images[:1])
    if of_pictures := root.findtext("meta//mode", "annotation" if named else "") == "annotation":
        frames, step = _pictures(path, images)
        ends = {frame.video: frame.end for frame in sorted(frames)}
    else:
        frames = [Row(video, at := float(image.attrib["id"]), at + step, "", image.attrib["id"]) for image in images]
        ends = {video: float(root.findtext("meta//stop_frame") or TO_THE_END) + 1}
    tags = [
        _Mark(frame._replace(phase=label_text(tag.attrib["label"])), _attributes(tag))
        for frame, image in zip(frames, images, strict=True)
        for tag in image.iter("tag")
    ]
    if not (marks := tags or ([] if of_pictures else list(_tracks(root, video, step)))):
        raise AlfSurgError(
            f'{path}: holds no tags, and no tracks on a video. "CVAT for video" leaves tags out: export as '
            '"CVAT for images".'
        )
    sheet = Sheet(path, "CVAT", _phases(path, marks, options.tier), "frames", noun="frame" if tags else "track")
    if tags:
        rows = [row for name, own in by_video(sheet.rows).items() for row in _spread(sheet, sorted(own), ends[name])]
        sheet = replace(sheet, format="CVAT tags", rows=rows, step=step * of_pictures)
    return [sheet.at_rate(options.rate)]


def _pictures(path: Path, images: list[Element]) -> tuple[list[Row], int]:
    """In a task made of pictures, `id` is only a picture's place. Its name gives its video and its frame."""
    frames = []
    for image in images:
        if not (name := PICTURE.fullmatch(image.get("name", ""))):
            raise AlfSurgError(f"{path}: the name of the picture {image.get('name')!r} ends in no frame number.")
        frames.append(Row(_ANY_PICTURE.sub("", name[1]), float(name[2]), 0.0, "", name[2]))
    step = int(median_low([b.start - a.start for a, b in pairwise(sorted(frames)) if a.video == b.video] or [1]))
    base = min((frame.start for frame in frames), default=0) == 1
    return [frame._replace(start=frame.start - base, end=frame.start - base + step) for frame in frames], step


def _tracks(root: Element, video: str, step: int) -> Iterator[_Mark]:
    """A shape holds until its track's next one, and a shape that is `outside` ends the stretch."""
    for track in root.iter("track"):
        shapes = sorted(track.iterfind("*[@frame]"), key=lambda shape: int(shape.attrib["frame"]))
        frames = [float(shape.attrib["frame"]) for shape in shapes]
        for shape, (start, end) in zip(shapes, pairwise([*frames, max(frames, default=0) + step]), strict=True):
            if shape.get("outside") != "1":
                row = Row(video, start, end, label_text(track.attrib["label"]), track.get("id", "?"))
                yield _Mark(row, _attributes(track) | _attributes(shape))


def _attributes(element: Element) -> dict[str, str]:
    return {each.attrib["name"]: (each.text or "").strip() for each in element.iterfind("attribute")}


def _phases(path: Path, marks: list[_Mark], tier: str | None) -> list[Row]:
    """Labels are the phases, unless the user names one label to keep or an attribute that holds them."""
    labels = dict.fromkeys(mark.row.phase for mark in marks)
    attributes = dict.fromkeys(name for mark in marks for name, value in mark.attributes.items() if value)
    if tier is None and (len(labels) > 1 or not attributes):
        return [mark.row for mark in marks]
    tier = choose(path, "label or attribute that may be the phase", attributes | labels, tier, "--tier")
    if tier in attributes:
        return [mark.row._replace(phase=mark.attributes[tier]) for mark in marks if mark.attributes.get(tier)]
    return [mark.row for mark in marks if mark.row.phase == tier]


def _spread(sheet: Sheet, tags: list[Row], end: float) -> list[Row]:
    """People tag every frame, each phase's first, its first and last, or frames at a steady distance."""
    runs = [list(run) for _, run in groupby(tags, key=lambda tag: tag.phase)]
    gaps = [after.start - before.end for before, after in pairwise(tags)]
    if all(len(run) == 2 for run in runs):
        return [first._replace(end=last.end) for first, last in runs]
    if 2 * sum(gap <= 0 for gap in gaps) > len(gaps):
        return tags
    if len(runs) < len(tags):
        usual = median_low(gaps)
        if 4 * gaps.count(usual) < 3 * len(gaps):
            run = next(run for run in runs if len(run) > 1)
            raise AlfSurgError(
                f"{sheet.where(run[1])}: tags {run[1].phase!r} again, so it is unclear how long a tag lasts. "
                "Tag every frame of a phase, its first alone, or its first and its last."
            )
        tags = [tag._replace(end=tag.end + usual) for tag in tags]
    else:
        tags = [tag._replace(end=end) for tag in tags]
    limits = [*(after.start if after.start > tag.start else end for tag, after in pairwise(tags)), end]
    return [tag._replace(end=min(tag.end, limit)) for tag, limit in zip(tags, limits, strict=True)]
