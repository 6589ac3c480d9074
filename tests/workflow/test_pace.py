"""Steps that last seconds and repeat."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from alf_surg import AlfSurgConfig, AlfSurgForPhaseRecognition, Procedure, Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.metrics.frames import accuracy
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.stages import Operation
from alf_surg.video.sketch import GRID
from alf_surg.workflow.motion import flow
from alf_surg.workflow.order import phase_order
from alf_surg.workflow.pace import for_steps, step_seconds
from alf_surg.workflow.site import Site

STEPS, FPS = Procedure.from_names("ABCDEF"), 4
CYCLE = [0, 3, 1, 5, 2, 4]
"""Not the procedure's order."""
CORNERS = np.array([(8, 8), (13, 8), (8, 8), (8, 3), (8, 8), (3, 12), (8, 8)])
"""Every second step takes the one before it back, so that both show the same pictures."""


def spots(places):
    distances = np.square(np.mgrid[:GRID, :GRID][::-1] - places[:, :, None, None]).sum(1)
    return 60 + 150 * np.exp(-distances / 6)


def exercise(seed):
    random, times = np.random.default_rng(seed), np.arange(72 * FPS) / FPS
    pictures = spots(np.stack([np.interp(times % 24, np.arange(0, 25, 4), axis) for axis in CORNERS.T], 1))
    pictures = (pictures + random.normal(0, 3, pictures.shape)).reshape(len(times), -1)
    vectors = F.normalize(torch.tensor(pictures @ np.random.default_rng(0).normal(size=(GRID**2, 16))).float())
    sketches = np.pad(pictures, [(0, 0), (2, 0)]).astype(np.uint8)
    return Embeddings(times, vectors, times < 0, 72.0, sketches=sketches), np.take(CYCLE, times.astype(int) // 4 % 6)


def rows(turns, seconds=4):
    return Timeline("", tuple(Segment(seconds * n, seconds * (n + 1), STEPS.names[CYCLE[n % 6]]) for n in turns))


def test_a_cycle_of_motions_is_learnt_from_scattered_examples(tmp_path):
    labels = [rows(range(0, 18, 2)), rows(range(1, 18, 2))]
    config = AlfSurgConfig(procedure=STEPS.to_dict(), dim=16)
    config = config.get_method().suited(config, labels, [72, 72])
    operations = [Operation(exercise(seed)[0], own) for seed, own in enumerate(labels)]
    fit_model(new_model(config), operations).save_pretrained(tmp_path)
    model, (frames, truth) = AlfSurgForPhaseRecognition.from_pretrained(tmp_path), exercise(5)
    assert model.config.fps == FPS
    assert model.decoder.site.moves.argmax(1)[CYCLE].tolist() == [*CYCLE[1:], CYCLE[0]]
    assert accuracy(truth, model.decode(frames).probabilities.argmax(1)) > 93
    assert accuracy(truth, model.decode(frames, online=True).probabilities.argmax(1)) > 75


def test_steps_that_repeat_before_a_closing_one_are_never_two_operations():
    config = AlfSurgConfig(procedure=STEPS.to_dict(), dim=6, fps=1)
    decoder, times = new_model(config).decoder, np.arange(120.0)
    scores = np.tile(3 * np.eye(6).repeat(10, 0), (2, 1))
    frames = Embeddings(times, torch.tensor(scores).float(), times < 0, 120.0)
    fields = {name: np.ones(shape) for name, shape in Site.shapes(6, 6).items()}
    fields |= {"shares": np.full(6, 1 / 6), "seconds": 60, "confusion": np.zeros((6, 6)), "noise": 0.2}
    fields |= phase_order(STEPS.model_copy(update={"ordered": True}))._asdict()
    for visits, restart in ((1, 60), (2, None)):
        decoder.keep(Site(decoder.settings, **fields | {"visits": np.full(6, visits)}))
        assert decoder.restart(scores, frames) == restart
    decoder.settings = for_steps(10)  # as after a fit on clips, which cannot show whether steps repeat
    decoder.keep(Site(decoder.settings, **fields))
    assert decoder.restart(scores, frames) is None


@pytest.mark.parametrize(
    ("labels", "durations", "expected"),
    [
        ([rows([0, 7]), rows([3]), rows([])], [60, 90, 120], 4),
        ([rows(range(24))], [1800], 4),
        ([rows([0], 5), rows([])], [5, 100], 5),
        ([rows(range(0, 420, 71), 5)], [2400], 0),
        ([rows([2, 3]), rows([100, 101, 102])], [32, 2400], 0),
        ([rows([0], 8)] * 6, [8] * 6, 0),
        ([rows([0], 4)] * 6, [4] * 6, 4),
    ],
    ids=[
        "brief recordings",
        "cycles",
        "clips and a whole",
        "an operation",
        "labels around changes",
        "clips alone",
        "brief clips",
    ],
)
def test_gestures_are_told_from_phases(labels, durations, expected):
    assert step_seconds(STEPS, labels, durations) == expected


def test_flow_points_the_way_that_a_spot_went():
    before, after = torch.tensor(spots(np.array([(8.0, 8.0), (8.5, 7.5)]))).split(1)
    right, lower, _ = flow(before, after).reshape(3, GRID // 2, GRID // 2)[:, 4, 4]
    assert right > 0.3 and lower < -0.3
