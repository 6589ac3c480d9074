"""Blacking out what a camera saw outside the body, in pictures that are handed on. This is not de-identification."""

from functools import cached_property

import numpy as np

from alf_surg.core.recording import Recording
from alf_surg.video.exclusions import AMPLE_TISSUE_SECONDS, MOSTLY_TISSUE, NO_TISSUE
from alf_surg.video.frames import spread_pictures
from alf_surg.video.picture import Picture
from alf_surg.video.sketch import Kind, kinds, sketch, tissue


class Censor:
    """Judges each picture of one recording alone, so that a glimpse between two sampled frames is caught too."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording

    def __call__(self, picture: Picture) -> Picture:
        return np.zeros_like(picture) if self.covers(picture) else picture

    def covers(self, picture: Picture) -> bool:
        return bool(tissue(sketch(picture)) < NO_TISSUE and self._enters_a_body)

    @cached_property
    def _enters_a_body(self) -> bool:
        """A quarter, or some minutes, is enough: an exercise blacked out by mistake does less harm than a face."""
        count = max(24, int(self.recording.duration / AMPLE_TISSUE_SECONDS))
        sketches = np.array(list(map(sketch, spread_pictures(self.recording, count))))
        filmed = tissue(sketches[kinds(sketches) == Kind.FILMED])
        inside = (filmed > MOSTLY_TISSUE).sum()
        return bool(4 * inside > len(filmed) or inside * self.recording.duration / count > AMPLE_TISSUE_SECONDS)
