"""Routes that carry files: uploads, video and frames for the player, and downloads."""

import io
import math
import zipfile
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import anyio
from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, Response

from alf_surg import Recording
from alf_surg.api.adapter import embedder_for
from alf_surg.api.results import evidence_picture
from alf_surg.app.parameters import Named, Open, Reply
from alf_surg.app.workspace import FITTED, recording_of
from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.write import EXPORTS, export, to_csv
from alf_surg.report.page import as_jpeg, render_report
from alf_surg.study.case import same_phase
from alf_surg.video.frames import frames_at

router = APIRouter()


@router.post("/upload")
async def upload(workspace: Open, request: Request, name: str, batch: Annotated[int, Query(ge=0)]) -> Reply:
    """Files of one `batch` lie side by side, so that the parts of one operation find each other."""
    name, room = Path(name.replace("\\", "/")).name, math.inf
    if space := workspace.host.space:
        kept = sum(file.stat().st_size for file in workspace.uploads.glob("*/*"))
        room = min(space.megabytes * 10**6, space.megabytes * 10**6 * (space.recordings + 1) - kept)
    file = workspace.uploads / str(batch) / name
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        async with await anyio.open_file(file, "xb") as stream:
            async for chunk in request.stream():
                if (room := room - len(chunk)) >= 0:  # the rest is still read, or the browser would not hear why
                    await stream.write(chunk)
    except (OSError, ValueError) as error:
        raise AlfSurgError(f"{name}: could not be stored: {getattr(error, 'strerror', error)}.") from None
    if space and room < 0:
        file.unlink()
        raise AlfSurgError(f"{name}: is over this Space's {space.megabytes:g} MB a file, or over your room here.")
    return {"upload": f"{batch}/{name}"}


def playable(recording: Recording) -> bool:
    """Whether a browser can be handed the recording. Whether it knows the codec, only the browser can say.

    Browsers disagree on the time in a file whose clock does not start at zero, and Chromium cannot reach its end.
    """
    first, *others = recording.parts
    return not others and first.path.is_file() and abs(first.start) < 0.2


@router.get("/recordings/{video}/video")
def video(case: Named) -> Response:
    if not playable(recording := recording_of(case)):
        raise AlfSurgError(f"{case.name}: is not one video file.")
    # Browsers go by a video's content. A fixed type keeps an upload from ever being taken for a page.
    return FileResponse(recording.parts[0].path, media_type="video/mp4")


@router.get("/recordings/{video}/frame/{seconds}")
def frame(case: Named, seconds: float, size: Annotated[int, Query(ge=16, le=1280)] = 1280) -> Response:
    _, picture = next(frames_at(recording_of(case), [seconds]))
    return Response(as_jpeg(picture, (size, size)), media_type="image/jpeg")


@router.get("/recordings/{video}/evidence/{seconds}")
def evidence(workspace: Open, case: Named, seconds: float) -> Response:
    """The frame beside a copy that is lit where it speaks for the phase that the timeline has there."""
    model, (_, picture) = workspace.adapter(), next(frames_at(recording_of(case), [seconds]))
    name = next((row.phase for row in case.timeline if row.start <= seconds < row.end), "")
    phase = same_phase(name, case.aliases, model.config.get_procedure())
    embedder = embedder_for(model, workspace.embedder(model))
    if phase is None or (shown := evidence_picture(model, embedder, picture, phase)) is None:
        raise AlfSurgError("The adapter has no evidence to show here.")
    return Response(as_jpeg(shown, (1280, 1280)), media_type="image/jpeg")


@router.get("/recordings/{video}/export/{format}")
def download_result(case: Named, format: str) -> Response:
    if format == "report":
        curve = case.result.curve if case.result else ()
        page = render_report(case.timeline, adapter=case.adapter, duration=case.duration, curve=curve)
        return _attachment(f"{case.name}.html", page)
    content = export(case.timeline, format, case.recording)
    return _attachment(case.name + EXPORTS[format.lower()], content)


@router.get("/files/labels.csv")
def download_labels(workspace: Open) -> Response:
    return _attachment("labels.csv", to_csv(case.labels for case in workspace.study.cases()))


@router.get("/files/adapter.zip")
def download_adapter(workspace: Open) -> Response:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in sorted(workspace.own_adapters[FITTED].glob("*.*")):
            archive.write(file, file.name)
    return _attachment("adapter.zip", content.getvalue())


def _attachment(name: str, content: str | bytes) -> Response:
    disposition = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
    return Response(content, media_type="application/octet-stream", headers=disposition)
