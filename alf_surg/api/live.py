"""Phases from a live feed."""

from alf_surg.api.adapter import Adapter, AnyBackbone, embedder_for, load_adapter
from alf_surg.model.stream import Moment, Stream
from alf_surg.video.picture import Picture


class LiveRecognizer:
    """Names the phase of each picture from the pictures before it, as `predict --online` does for a file."""

    def __init__(self, model: Adapter, *, backbone: AnyBackbone | None = None) -> None:
        self.model = load_adapter(model)
        self.embedder = embedder_for(self.model, backbone)
        self.reset()

    def reset(self) -> None:
        """Start a new operation."""
        self._stream = Stream(self.model)

    def step(self, picture: Picture, seconds: float | None = None) -> Moment:
        """Take an RGB uint8 `[height, width, 3]` picture. Without `seconds`, pictures come at the adapter's rate."""
        if seconds is None:
            seconds = 0.0 if self._stream.last is None else self._stream.last + 1 / self.model.config.fps
        return self._stream.step(self.embedder.embed_frames([(seconds, picture)]))
