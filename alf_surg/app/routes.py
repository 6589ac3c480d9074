"""What the page fetches beside Gradio's own traffic: a visit's videos, single frames and downloads."""

import hashlib
import io
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from alf_surg.app.visit import Visit, Visits
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.labels.write import EXPORTS, export, to_csv
from alf_surg.report.page import as_jpeg, render_report
from alf_surg.video.frames import frames_at

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
FRAME_SIZE = (1280, 720)


def address(visit: Visit, recording: Recording) -> str:
    """Where the page finds a recording. The address holds no name, so the browser's history keeps none."""
    return f"visit/{visit.secret}/video/{hashlib.sha256(recording.fingerprint.encode()).hexdigest()[:16]}"


def is_one_file(recording: Recording) -> bool:
    return len(recording.parts) == 1 and recording.parts[0].path.is_file()


def routes(visits: Visits) -> list[Route]:
    def visit_of(request: Request) -> Visit:
        if not (visit := visits.by_secret(request.path_params["secret"])):
            raise HTTPException(404)
        visit.touch()
        return visit

    def recording_of(request: Request) -> Recording:
        visit = visit_of(request)
        for recording in visit.recordings:
            if address(visit, recording).endswith(f"/{request.path_params['recording']}"):
                return recording
        raise HTTPException(404)

    def video(request: Request) -> Response:
        if not is_one_file(recording := recording_of(request)):
            raise HTTPException(404)
        # Browsers go by a video's content. A fixed type keeps an upload from ever being taken for a page.
        return FileResponse(recording.parts[0].path, media_type="video/mp4", headers=PRIVATE)

    def frame(request: Request) -> Response:
        try:
            _, picture = next(frames_at(recording_of(request), [request.path_params["seconds"]]))
        except AlfSurgError:
            raise HTTPException(404) from None
        return Response(as_jpeg(picture, FRAME_SIZE), media_type="image/jpeg", headers=PRIVATE)

    def download(request: Request) -> Response:
        name, content = _download(visit_of(request), request.path_params["what"])
        disposition = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
        return Response(content, media_type="application/octet-stream", headers=PRIVATE | disposition)

    return [
        Route("/visit/{secret}/video/{recording}", video),
        Route("/visit/{secret}/video/{recording}/{seconds:float}", frame),
        Route("/visit/{secret}/download/{what}", download),
    ]


def _download(visit: Visit, what: str) -> tuple[str, str | bytes]:
    timeline, recording, draft = visit.timeline, visit.recording, visit.draft
    if timeline and recording and what in EXPORTS:
        return timeline.video + EXPORTS[what], export(timeline, what, recording)
    if timeline and what == "report":
        return f"{timeline.video}.html", render_report(timeline, adapter=visit.made_by)
    if what == "labels":
        return "labels.csv", to_csv(draft.labels)
    if (adapter := draft.adapter) and what == "adapter":
        with tempfile.TemporaryDirectory(dir=visit.folder) as folder:
            adapter.save_pretrained(folder)
            return "adapter.zip", _zipped(Path(folder))
    raise HTTPException(404)


def _zipped(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in sorted(folder.iterdir()):
            archive.write(file, file.name)
    return content.getvalue()
