"""WebVTT chapters, which players show on their seek bar."""

import html
import re
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import name_key
from alf_surg.core.timeline import Timeline
from alf_surg.labels.cells import number_cell
from alf_surg.labels.rows import Row, Sheet
from alf_surg.labels.stamps import UNFAMILIAR, digest, milliseconds

_TIME = r"(?:(\d{1,4}):)?([0-5]\d):([0-5]\d(?:[.,]\d+)?)"
_CUE = re.compile(rf"(?:(?P<id>.*)\n)??{_TIME} *--> *{_TIME}(?:[ \t].*)?(?:\n(?P<text>(?s:.*)))?")
_CONFIDENCE = re.compile(r"confidence\s([01](?:\.\d+)?)\sfor\s(.*)")


def read(path: Path, text: str) -> list[Sheet]:
    text = "\n".join(line.rstrip(" \t") for line in re.split(r"\r\n?|\n", text)).strip()
    notes = dict(re.findall(r"^NOTE (video|stamp): (.*)$", text, re.MULTILINE))
    video = html.unescape(notes.get("video", ""))
    blocks = [
        block
        for block in re.split(r"\n{2,}", text)
        if "-->" in block or not re.match("WEBVTT|NOTE|STYLE|REGION", block)
    ]
    rows = [_row(path, video, block, number) for number, block in enumerate(blocks, start=1)]
    return [Sheet(path, "WebVTT", [row for row in rows if row.phase], noun="cue", stamp=notes.get("stamp"))]


def write(timeline: Timeline) -> str:
    blocks = ["WEBVTT", f"NOTE video: {_escape(timeline.video)}", f"NOTE stamp: {digest(timeline)}"]
    if timeline.unfamiliar:
        blocks.append(f"NOTE {UNFAMILIAR}")
    for number, segment in enumerate(timeline, start=1):
        phase = _escape(segment.phase)
        guess = "" if segment.confidence is None else f" confidence {number_cell(segment.confidence)} for {phase}"
        blocks.append(f"{number}{guess}\n{_stamp(segment.start)} --> {_stamp(segment.end)}\n{phase}")
    return "\n\n".join(blocks) + "\n"


def _row(path: Path, video: str, block: str, number: int) -> Row:
    """A cue keeps its confidence only as long as it keeps the phase that was predicted."""
    cue = _CUE.fullmatch(block)
    if cue is None or "-->" in (text := cue["text"] or ""):
        raise AlfSurgError(f"{path}, cue {number}: needs one line like `00:01:02.000 --> 00:03:04.000`, then a phase.")
    start, end = _seconds(*cue.group(2, 3, 4)), _seconds(*cue.group(5, 6, 7))
    guess = _CONFIDENCE.search(cue["id"] or "")
    confidence = min(float(guess[1]), 1.0) if guess and name_key(guess[2]) == name_key(text) else None
    return Row(video, start, end, html.unescape(text.strip().replace("\n", " ")), number, confidence)


def _seconds(hours: str | None, minutes: str, seconds: str) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))


def _stamp(seconds: float) -> str:
    minutes, rest = divmod(milliseconds(seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\n", "&#10;").replace("\r", "&#13;")
