"""Python calls, with everything imported and the backbone loaded."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

import alf_surg
from alf_surg import AlfSurgForPhaseRecognition, Embedder, LiveRecognizer, Procedure, Segment, Timeline
from alf_surg.video.find import find_recording
from alf_surg.workflow import phase_order, smooth
from benchmarks.width import encoders
from benchmarks.width.inputs import Inputs
from benchmarks.width.sizes import (
    ARCHIVE,
    BRIEF,
    HOUR,
    LABELED,
    LONG,
    MANY_MARKS,
    MANY_PHASES,
    MINUTE,
    SHORT,
    USUAL,
    Size,
)
from benchmarks.width.table import Row, Some, Work

PICTURE = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
TENTH = LONG._replace(seconds=LONG.seconds // 10)
TWO_HOURS = LONG._replace(seconds=2 * HOUR)
TEN_MINUTES = LONG._replace(seconds=10 * MINUTE, shots=1)


def rows(inputs: Inputs) -> Iterator[Row]:
    alf_surg.predict(inputs.adapter(SHORT.phases), inputs.site(SHORT).video, inputs.out())  # pays for the imports
    inputs.embedder.embed_pictures([PICTURE])  # and for reading the weights
    for section in (_teaching, _recognising, _embedding, _files, encoders.rows):
        yield from section(inputs)


def _teaching(inputs: Inputs) -> Iterator[Row]:
    def call(function: Work, size: Size, **options: object) -> Work:
        site = inputs.site(size)
        given = {"labels": site.labels, "procedure": site.procedure, "backbone": inputs.embedder}
        return partial(function, site.videos, **given | options)

    def extend(size: Size) -> Work:
        return call(alf_surg.fit, size, start_from=inputs.adapter(size.phases))

    for large in (USUAL, MANY_PHASES, LABELED):
        yield Row("`fit`", partial(call, alf_surg.fit), SHORT, large)
    yield Row('`fit(method="paper")`', partial(call, alf_surg.fit, method="paper"), SHORT, USUAL)
    yield Row("`fit(start_from=...)`", extend, SHORT, USUAL)
    for large in (LONG, MANY_PHASES):
        yield Row("`suggest`", partial(call, alf_surg.suggest), BRIEF, large)
    yield Row("`suggest(labels=None)`", partial(call, alf_surg.suggest, labels=None), BRIEF, ARCHIVE)


def _recognising(inputs: Inputs) -> Iterator[Row]:
    def recognize(size: Size, **options: object) -> Work:
        model = AlfSurgForPhaseRecognition.from_pretrained(inputs.adapter(size.phases))
        return partial(alf_surg.recognize, model, inputs.site(size).video, backbone=inputs.embedder, **options)

    def predict(size: Size) -> Work:
        options = {"backbone": inputs.embedder, "export": ["vtt", "elan", "label-studio"], "pictures": True}
        return partial(alf_surg.predict, inputs.adapter(size.phases), inputs.site(size).videos, inputs.out(), **options)

    def live(size: Size) -> Work:
        recognizer = LiveRecognizer(inputs.adapter(size.phases), backbone=inputs.embedder)
        return lambda: [recognizer.step(PICTURE) for _ in range(size.seconds)]

    def smoothing(size: Size) -> Work:
        logits = np.eye(size.phases).repeat(size.seconds // size.phases, axis=0)
        logits += np.random.default_rng(0).normal(size=logits.shape)
        return partial(smooth, logits, np.arange(len(logits)), phase_order(size.procedure))

    def review(size: Size) -> Work:
        model, truth = inputs.adapter(size.phases), size.truth[size.names[0]]

        def twenty_answers() -> None:
            asking = alf_surg.Review(model, inputs.site(size).video, backbone=inputs.embedder)
            for moment in islice(iter(asking.next, None), 20):
                asking.answer(moment, next(row.phase for row in truth if row.end > moment))

        return twenty_answers

    for large in (TENTH, TWO_HOURS, LONG, MANY_MARKS):
        yield Row("`recognize`", recognize, SHORT, large)
    yield Row("`recognize(dense=True)`", partial(recognize, dense=True), SHORT, LONG)
    yield Row("`recognize(online=True)`", partial(recognize, online=True), SHORT, LONG)
    for large in (TWO_HOURS, LONG):
        yield Row("`Review`, with up to 20 answers", review, SHORT, large)
    yield Row("`predict`, with every export and pictures", predict, SHORT, LABELED)
    yield Row("`LiveRecognizer.step`, once for each second, cold", live, SHORT, Size(1, 20 * MINUTE, 50, 1))
    yield Row("`smooth`", smoothing, SHORT, MANY_MARKS)


def _embedding(inputs: Inputs) -> Iterator[Row]:
    def frames(size: Size) -> Work:
        return partial(deque, alf_surg.read_frames(inputs.site(size).video), maxlen=0)

    def embed(embedder: Embedder, size: Size) -> Work:
        return partial(embedder.embed, find_recording(inputs.site(size).video), np.arange(size.seconds))

    def pictures(some: Some) -> Work:
        return partial(inputs.embedder.embed_pictures, [PICTURE] * some.number)

    def texts(some: Some) -> Work:
        return partial(inputs.embedder.embed_texts, [f"Text {number} of {some}" for number in range(some.number)])

    yield Row("`read_frames`", frames, SHORT, TENTH)
    yield Row("`Embedder`", lambda _: partial(Embedder, inputs.backbone), "")
    yield Row("`Embedder.embed`", partial(embed, inputs.embedder), SHORT, LONG)
    yield Row("`Embedder.embed`, cold", partial(embed, inputs.embedder.with_cache(inputs.out())), SHORT, TEN_MINUTES)
    yield Row("`Embedder.embed_pictures`", pictures, Some(1, "pictures"), Some(500, "pictures"))
    yield Row("`Embedder.embed_texts`, cold", texts, Some(3, "texts"), Some(200, "texts"))


def _files(inputs: Inputs) -> Iterator[Row]:
    def loading(size: Size) -> Work:
        return partial(AlfSurgForPhaseRecognition.from_pretrained, inputs.adapter(size.phases))

    def flickering(size: Size) -> Work:
        names = size.procedure.names
        seconds = tuple(Segment(second, second + 1, names[second % len(names)]) for second in range(size.seconds))
        return partial(alf_surg.score, [Timeline(name, seconds) for name in size.names], size.truth)

    yield Row("`read_labels`", lambda size: partial(alf_surg.read_labels, inputs.site(size).truth), SHORT, ARCHIVE)
    yield Row("`Procedure.load`", lambda size: partial(Procedure.load, inputs.site(size).procedure), SHORT, MANY_PHASES)
    yield Row("`score`, of a new phase every second", flickering, SHORT, MANY_MARKS)
    yield Row("`from_pretrained`", loading, SHORT, MANY_PHASES)
    yield Row(
        "`save_pretrained`", lambda size: partial(loading(size)().save_pretrained, inputs.out()), SHORT, MANY_PHASES
    )
