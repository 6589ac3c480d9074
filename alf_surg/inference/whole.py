"""Deciding a finished recording with the whole-operation model."""

import numpy as np

from alf_surg.embedding.embeddings import Embeddings
from alf_surg.embedding.threads import on_one_core
from alf_surg.inference.segments import Decision, frame_edges
from alf_surg.workflow.cells import CELL_SECONDS, Cells
from alf_surg.workflow.familiarity import STRANGE_FRAME, has_stalled, is_unfamiliar, strangeness
from alf_surg.workflow.offline import Observed, decode, read
from alf_surg.workflow.site import Site

OUT_OF_PLACE = 0.2
"""The confidence that a phase loses at a moment when order and length alone would never put it.

It loses less where the scores are so clear that one cell is worth more than a nat.
"""


@on_one_core()
def decide_whole(site: Site, embeddings: Embeddings) -> Decision:
    vectors, chance = embeddings.vectors.numpy(), 1 / len(site.shares)
    edges, cells = frame_edges(embeddings.times, embeddings.duration), Cells.over(embeddings.times, embeddings.duration)
    shown = ~embeddings.blank | bool(site.shows_blank)
    distances = strangeness(vectors, site.centre + site.means, float(site.variance))
    usable, scores = shown & (distances < STRANGE_FRAME), site.score(vectors)
    if not usable.any():
        return Decision(edges, np.full(len(scores), site.shares.argmax()), np.full(len(scores), chance), True)

    observed = Observed(*cells.pool(scores, usable), cells.seconds)
    far, seen = cells.pool(distances[:, None], shown)
    variance, usual = float(site.variance), float(site.seconds)
    stalled = has_stalled(cells.pool(vectors, usable)[0][observed.usable], cells.seconds, variance, usual)
    if is_unfamiliar(far[seen], cells.seconds) or stalled:
        choice = read(observed, site, whole=False).beliefs.argmax(1)[cells.of_frame]
        return Decision(edges, choice, np.full(len(choice), chance), unfamiliar=True)

    reading = decode(observed, site)
    choice = cells.place(reading.beliefs.argmax(1), reading.correct(scores) * usable[:, None])
    in_place = reading.expected / reading.expected.max(1, keepdims=True)
    murkiness = min(1, 1 / (reading.clarity.gain * reading.clarity.signal * CELL_SECONDS))
    doubt = OUT_OF_PLACE * murkiness * (1 - in_place)
    confidence = (reading.beliefs * (1 - doubt))[cells.of_frame, choice]
    return Decision(edges, choice, np.where(shown & ~usable, np.minimum(confidence, chance), confidence))
