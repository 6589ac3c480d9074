"""`/recognise`, for programs that use `gradio_client`. It leaves nothing in any study."""

import os
import tempfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr

from alf_surg import Timeline, recognize
from alf_surg.app.host import Host
from alf_surg.app.jobs import Job
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.progress import Progress
from alf_surg.video.find import find_recording
from alf_surg.video.parts import video_recording

SAMPLE_ADAPTER = "The sample's adapter"
FIELDS = ("video", "segments", "phases", "doubtful", "excluded", "online", "unfamiliar")


def add_endpoint(server: gr.Server, host: Host, uploads: Path) -> None:
    def timeline(video: Path | None, adapter: str, online: bool, private: Path, progress: Progress) -> Timeline:
        recording = video_recording([video]) if video else find_recording(host.demo.sample(progress).unseen)
        host.admit([recording])
        model = host.demo.adapter(progress) if adapter == SAMPLE_ADAPTER or not video else host.adapter(adapter)
        host.admit([recording], model.config.fps)
        return recognize(model, recording, online=online, backbone=host.embedder(model.config.pin, private))

    @server.api(name="recognise", concurrency_limit=None)
    def recognize_upload(video: gr.FileData | None = None, adapter: str = SAMPLE_ADAPTER, online: bool = False) -> dict:
        """The timeline of an uploaded video; with no video, of the synthetic sample."""
        fields: dict[str, Any] = {}

        def work(progress: Progress) -> str:
            fields.update(asdict(timeline(file, (adapter or "").strip(), online, Path(private), progress)))
            return ""

        upload = Path(dict(video)["path"]).resolve() if video else None
        if upload and not (upload.is_relative_to(uploads) and upload.is_file()):
            raise gr.Error("Upload the file itself. Addresses are not fetched.", print_exception=False)
        try:
            with tempfile.TemporaryDirectory(dir=uploads.parent) as private:
                # Gradio keeps equal uploads as one file. Each call links to it, and the last one deletes it.
                if file := upload and Path(private, upload.name):
                    os.link(str(upload), file)
                host.queue.submit(job := Job("/recognise", work))
                job.over.wait()
            if job.failed:
                raise AlfSurgError(job.message.replace(private + os.sep, ""))
        except AlfSurgError as error:
            raise gr.Error(str(error), print_exception=False) from None
        finally:
            with suppress(FileNotFoundError):
                if upload and upload.stat().st_nlink == 1:
                    upload.unlink()
        return {name: fields[name] for name in FIELDS}


def fetch_no_address(blocks: gr.Blocks) -> None:
    """Given an address in place of an upload, Gradio would download it, whatever its size."""

    async def as_it_is(url_or_file_path: Any) -> str | None:
        return url_or_file_path

    for block in blocks.blocks.values():
        block.async_move_resource_to_block_cache = as_it_is  # type: ignore[method-assign]
