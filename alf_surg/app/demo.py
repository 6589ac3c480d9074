"""The synthetic sample that a first visitor can try with one click."""

import threading
from functools import cached_property
from pathlib import Path

from alf_surg import AlfSurgForPhaseRecognition, Embedder, fit
from alf_surg.backbones.local import data_folder
from alf_surg.backbones.untrained import save_untrained
from alf_surg.core.progress import Progress
from alf_surg.video.sample import Sample, render_sample


class Demo:
    """The operations, a small untrained backbone that needs no download, and an adapter fitted on the two.

    Each is made when it is first asked for.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._sample: Sample | None = None
        self._adapter: AlfSurgForPhaseRecognition | None = None

    @cached_property
    def embedder(self) -> Embedder:
        """Its weights outlive the app, so that an adapter fitted on the sample still loads afterwards."""
        return Embedder(save_untrained(data_folder() / "sample-backbone"), cache=self._folder / "cache")

    def sample(self, progress: Progress) -> Sample:
        with self._lock:
            if self._sample is None:
                progress("Rendering four synthetic operations", 0, 1)
                self._sample = render_sample(self._folder)
            return self._sample

    def adapter(self, progress: Progress) -> AlfSurgForPhaseRecognition:
        with self._lock:
            if self._adapter is None:
                videos, labels, procedure, *_ = self.sample(progress)
                self._adapter = fit(
                    videos, labels, procedure=procedure, backbone=self.embedder, estimate=False, progress=progress
                )
            return self._adapter
