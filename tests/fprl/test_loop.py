"""The training loop, on a model small enough to reason about."""

import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from alf_surg.core.atomic import atomic_path
from alf_surg.core.errors import AlfSurgError
from alf_surg.training.checkpoint import Checkpoint
from alf_surg.training.loop import Recipe, train

POINTS = torch.randn(64, 4, 3, generator=torch.Generator().manual_seed(0))
RECIPE = Recipe(steps=8, learning_rate=0.1, warmup=0.25, floor=0.1, seed=0)


class Regression(torch.nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.layers = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1))

    def forward(self, points):
        return SimpleNamespace(loss=(self.layers(points) - points[:, :1]).square().mean())


def batch(number):
    return {"points": POINTS[number]}


def test_the_rate_rises_and_then_follows_a_cosine():
    assert [RECIPE.rate_at(step) for step in (0, 1, 2, 5, 8)] == pytest.approx([0.05, 0.1, 0.1, 0.055, 0.01])


def test_two_accumulated_batches_are_one_of_twice_the_size():
    halves, whole = Regression(), Regression()
    losses = train(halves, batch, replace(RECIPE, accumulate=2))
    assert train(whole, lambda n: {"points": POINTS[2 * n : 2 * n + 2].flatten(0, 1)}, RECIPE)["loss"] == pytest.approx(
        losses["loss"], rel=1e-4
    )
    torch.testing.assert_close(halves.state_dict(), whole.state_dict())


def test_an_interrupted_run_resumes_exactly_with_or_without_workers(tmp_path):
    def interrupt(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    straight, resumed, checkpoint = Regression(0.5), Regression(0.5), Checkpoint(tmp_path / "state", {}, every=2)
    losses = train(straight, batch, RECIPE)
    with pytest.raises(KeyboardInterrupt):
        train(Regression(0.5), batch, RECIPE, checkpoint=checkpoint, progress=interrupt)
    steps = []
    assert losses == train(
        resumed, batch, RECIPE, checkpoint=checkpoint, workers=1, progress=lambda *s: steps.append(s[1])
    )
    assert steps == [5, 6, 7, 8]
    torch.testing.assert_close(resumed.state_dict(), straight.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(("ballast", "threads"), [(0, 1), (3_000_000, 4)])
def test_training_leaves_cores_to_other_programs(ballast, threads):
    model, seen, usual = Regression(), [], torch.get_num_threads()
    model.ballast = torch.nn.Parameter(torch.zeros(ballast), requires_grad=False)
    torch.set_num_threads(8)
    try:
        train(model, batch, replace(RECIPE, steps=1), after_step=lambda: seen.append(torch.get_num_threads()))
        assert (seen, torch.get_num_threads()) == ([threads], 8)
    finally:
        torch.set_num_threads(usual)


def test_divergence_stops_the_run_and_spares_the_checkpoint(tmp_path):
    checkpoint, model = Checkpoint(tmp_path / "state", {}, every=1), Regression()
    with pytest.raises(AlfSurgError, match="diverged at step 3"):
        train(Regression(), lambda n: {"points": POINTS[n] / (n != 2)}, RECIPE, checkpoint=checkpoint)
    assert len(train(model, batch, RECIPE, checkpoint=checkpoint)["loss"]) == 8


def test_a_workers_error_stays_plain():
    def unreadable(number):
        raise AlfSurgError("op.mp4: damaged.")

    with pytest.raises(AlfSurgError, match=r"^op\.mp4: damaged\.$"):
        train(Regression(), unreadable, RECIPE, workers=1)


def test_the_draft_of_a_killed_save_is_removed_and_one_being_written_is_not(tmp_path):
    killed, busy = atomic_path(tmp_path / "state"), atomic_path(tmp_path / "other")
    abandoned = killed.__enter__()
    abandoned.write_bytes(b"half")
    for path in (abandoned, abandoned.parent):
        os.utime(path, (0, 0))
    with busy as draft:
        draft.write_bytes(b"whole")
        train(Regression(), batch, RECIPE, checkpoint=Checkpoint(tmp_path / "state", {}))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["other", "state"]


def test_a_damaged_checkpoint_is_refused(tmp_path):
    (tmp_path / "state").write_bytes(b"cut short")
    with pytest.raises(AlfSurgError, match="is damaged"):
        train(Regression(), batch, RECIPE, checkpoint=Checkpoint(tmp_path / "state", {}))
