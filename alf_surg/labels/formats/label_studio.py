"""Label Studio's timeline labels: project exports, short exports, webhooks and pre-annotations."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import Row, Sheet, choose, label_text
from alf_surg.labels.stamps import GRID_RATE, UNFAMILIAR, digest, frame

Json = dict[str, Any]

STORAGE = "videos"
"""Label Studio serves local files only from a folder below its document root. Exports expect it to have this name."""
_CONFIGURED_RATE = re.compile(r"""framerate\s*=\s*["']([\d.]+)["']""", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r".*/upload/(?:\d+/)?[0-9a-f]{8}-")
_MEDIA = re.compile(r"\.\w{2,4}(\?.*)?$")


def tasks_in(document: Any) -> list[Json]:
    """A document's tasks in the form of a project export. There are none if it is not Label Studio's."""
    if isinstance(document, dict) and {"annotation", "task"} <= document.keys():
        config = document.get("project", {}).get("label_config", "")
        return [{**document["task"], "annotations": [document["annotation"]], "label_config": config}]
    items = [item for item in (document if isinstance(document, list) else [document]) if isinstance(item, dict)]
    if any({"annotations", "predictions"} & item.keys() and "data" in item for item in items):
        return items
    return [_from_short(item) for item in items] if any(map(_short_controls, items)) else []


def read(path: Path, tasks: list[Json], options: LabelOptions) -> list[Sheet]:
    """A task's annotations are read, and its predictions only if it has no annotation."""
    annotator = options.observation
    if annotator:
        names = dict.fromkeys(_annotator(each) for task in tasks for each in task.get("annotations") or ())
        annotator = choose(path, "annotator", names, annotator, "--observation")
    regions = [list(_regions(task, annotator)) for task in tasks]
    controls = dict.fromkeys(str(region.get("from_name")) for own in regions for region in own)
    if not controls:
        raise AlfSurgError(f"{path}: holds no timeline labels. Annotate with Label Studio's TimelineLabels control.")
    control = choose(path, "control", controls, options.tier, "--tier")
    return [
        _sheet(path, task, chosen, options)
        for task, own in zip(tasks, regions, strict=True)
        if (chosen := [region for region in own if str(region.get("from_name")) == control])
    ]


def write(timeline: Timeline, recording: Recording | None = None) -> str:
    """One task with a prediction. The project must play it with `frameRate="$fps"`."""
    suffix = recording.parts[0].path.suffix if recording else ".mp4"
    lasting = [segment for segment in timeline if frame(segment.start) < frame(segment.end)]
    guessed = [(each, each.confidence) for each in lasting if each.confidence is not None]
    guesses = [(frame(each.start), frame(each.end), each.phase, round(float(share), 6)) for each, share in guessed]
    data = {
        "video": f"/data/local-files/?d={STORAGE}/{quote(timeline.video.removesuffix(suffix) + suffix)}",
        "fps": GRID_RATE,
        "recording": timeline.video,
        "stamp": digest(timeline),
        "note": UNFAMILIAR if timeline.unfamiliar else "",
        "guesses": json.dumps(guesses, ensure_ascii=False),
    }
    result = [_region(segment, number) for number, segment in enumerate(lasting, start=1)]
    task = {"data": data, "predictions": [{"model_version": "alf-surg", "result": result}]}
    return json.dumps([task], indent=1, ensure_ascii=False) + "\n"


def _region(segment: Segment, number: int) -> Json:
    value = {
        "ranges": [{"start": frame(segment.start) + 1, "end": frame(segment.end)}],
        "timelinelabels": [segment.phase],
    }
    score = {} if segment.confidence is None else {"score": round(float(segment.confidence), 6)}
    return {
        "id": str(number),
        "type": "timelinelabels",
        "from_name": "phase",
        "to_name": "video",
        "value": value,
        **score,
    }


def _short_controls(item: Json) -> dict[str, list[Json]]:
    lists = {name: value for name, value in item.items() if isinstance(value, list) and value}
    return {name: value for name, value in lists.items() if isinstance(value[0], dict) and "timelinelabels" in value[0]}


def _from_short(item: Json) -> Json:
    result = [{"from_name": name, "value": value} for name, values in _short_controls(item).items() for value in values]
    return {"data": item, "annotations": [{"result": result, "completed_by": item.get("annotator")}]}


def _annotator(annotation: Json) -> str:
    person = annotation.get("completed_by")
    return str(person.get("email", person.get("id")) if isinstance(person, dict) else person)


def _regions(task: Json, annotator: str | None) -> Iterator[Json]:
    for annotation in task.get("annotations") or ([] if annotator else task.get("predictions") or []):
        if (
            isinstance(annotation, dict)
            and not annotation.get("was_cancelled")
            and annotator in (None, _annotator(annotation))
        ):
            for region in annotation["result"]:
                value = region.get("value", {})
                if (
                    region.get("type") == "timelinelabels"
                    or "timelinelabels" in value
                    or {"start", "labels"} <= value.keys()
                ):
                    yield region


def _sheet(path: Path, task: Json, regions: list[Json], options: LabelOptions) -> Sheet:
    data = task["data"]
    video = _video(data)
    rows = [row for number, region in enumerate(regions, start=1) for row in _rows(path, video, region, number)]
    if "guesses" in data:  # a region whose edge was dragged keeps its score, so only a comparison shows the change
        guesses = {(start, end, phase): float(share) for start, end, phase, share in json.loads(data["guesses"])}
        rows = [row._replace(confidence=guesses.get(row[1:4])) for row in rows]
    if "labels" in regions[0]["value"]:  # the older template, which labels the sound track in seconds
        return Sheet(path, "Label Studio", rows, noun="region")
    configured = _CONFIGURED_RATE.search(task.get("label_config", ""))
    rate = options.rate or (configured[1] if configured else data.get("fps"))
    if not rate:
        raise AlfSurgError(
            f"{path}: does not say at which rate Label Studio counted frames. That is the project's frameRate, not "
            "the video's, and 24 if the project sets none. Give it with --rate."
        )
    return Sheet(
        path, "Label Studio", rows, "frames", noun="region", stamp=data.get("stamp") and str(data["stamp"])
    ).at_rate(float(rate))


def _video(data: Json) -> str:
    named = data.get("recording") or data.get("video") or data.get("video_url")
    media = (value for value in data.values() if isinstance(value, str) and _MEDIA.search(value))
    return _UPLOAD_PREFIX.sub("", label_text(named) if named else next(media, ""))


def _rows(path: Path, video: str, region: Json, number: int) -> Iterator[Row]:
    """Frames count from 1 and include their end."""
    value, place = region["value"], str(region.get("id", number))
    if "labels" in value:
        labels, spans = value["labels"], [(float(value["start"]), float(value["end"]))]
    else:
        labels = value.get("timelinelabels")
        spans = [(float(each["start"]) - 1, float(each["end"])) for each in value.get("ranges") or ()]
    if not labels or not spans:
        warn(f"{path}, region {place}: has no {'frames' if labels else 'label'}, and is left out.")
        return
    score = region.get("score") if region.get("origin", "prediction") == "prediction" else None
    for start, end in spans:
        for label in [labels] if isinstance(labels, str) else labels:
            yield Row(video, start, end, label_text(label), place, None if score is None else float(score))
