"""A phase each second, from the ten seconds up to it, as in Cholec80."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from alf_surg.core.atomic import write_text
from alf_surg.core.progress import Progress
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Segment, Timeline, runs, sample_times
from alf_surg.corpora.load import load_corpus
from alf_surg.data.corpora import as_datasets
from alf_surg.fprl.downstream.models import EndoMambaForPhaseRecognition, EndoMambaForTask
from alf_surg.fprl.downstream.task import Defaults, Example, Framing, Row, Scores, Task, infer
from alf_surg.fprl.footage import images_at
from alf_surg.labels.write import to_csv
from alf_surg.metrics.alignment import align
from alf_surg.metrics.frames import Absent
from alf_surg.metrics.scores import score_videos
from alf_surg.video.find import find_recordings

FRAMES = 10


class Phases(Task):
    model_class = EndoMambaForPhaseRecognition
    defaults = Defaults(epochs=25, batch_size=40, learning_rate=1e-5)

    def __init__(self, root: Path, published: bool) -> None:
        super().__init__(root, published)
        self.corpus = load_corpus("cholec80", root, split="40/40")
        self.data = as_datasets(self.corpus)
        self.labels = self.corpus.procedure.names

    def example(self, row: Row, size: int, generator: np.random.Generator) -> Example:
        times = (row["second"] - np.arange(FRAMES)).clip(min=0)
        images = list(images_at(self.corpus.recordings[row["video"]], times))
        pictures = Framing.draw(generator, has_up=True).pictures(images, size)
        return {"pictures": pictures, "labels": torch.tensor(row["phase"])}

    def test(self, model: EndoMambaForTask, out: Path, progress: Progress) -> Scores:
        recordings, aligned = self.corpus.recordings_of("test"), {}
        for done, recording in enumerate(recordings, start=1):
            truth = self.corpus.timelines[recording.name]
            aligned[recording.name] = align(truth, _recognize(model, recording, out), self.labels, 1.0)
            progress("Testing", done, len(recordings))
        scores = score_videos(aligned, self.labels, Absent.SEEN)
        return {"accuracy": scores.accuracy, "f1": scores.f1}

    @staticmethod
    def predict(model: EndoMambaForTask, sources: Sequence[Path], out: Path) -> None:
        for recording in find_recordings(sources):
            _recognize(model, recording, out)


def _clips(recording: Recording, size: int) -> Iterator[Tensor]:
    """The clip that ends at each second. Before the start stands the first frame."""
    latest: deque[Tensor] = deque(maxlen=FRAMES)
    for image in images_at(recording, sample_times(recording.duration, 1.0)):
        latest.extend([Framing().pictures([image], size)] * (1 if latest else FRAMES))
        yield torch.cat(list(latest))


def _recognize(model: EndoMambaForTask, recording: Recording, out: Path) -> Timeline:
    logits = [infer(model, clip[None])["logits"] for clip in _clips(recording, model.config.input_size)]
    chances, phases = torch.cat(logits).softmax(-1).cpu().max(-1)
    segments = [
        Segment(start, min(end, recording.duration), model.labels[phases[start]], float(chances[start:end].mean()))
        for start, end in runs(phases.numpy())
    ]
    timeline = Timeline(recording.name, tuple(segments), tuple(model.labels), online=True)
    write_text(out / f"{recording.name}.csv", to_csv(timeline))
    return timeline
