"""Boxes, masks and their scores."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from alf_surg.fprl.downstream.detection import Boxes, box_scores, presence_f1
from alf_surg.fprl.downstream.fcos import BACKGROUND, Points, assign, overlap, suppress
from alf_surg.fprl.downstream.segmentation import combined, dice, disturb, jitter, noise, published_dice, shuffle
from alf_surg.fprl.downstream.task import Framing
from tests.fprl.layouts import HEIGHT, WIDTH, scene


def test_overlap_by_hand():
    first, second = torch.tensor([[0.0, 0, 2, 2], [1, 1, 3, 3]])
    assert overlap(first, second).item() == pytest.approx(1 / 7)
    assert overlap(first, second, generalized=True).item() == pytest.approx(1 / 7 - 2 / 9)


def test_suppression_is_opencvs():
    corners, sizes, scores, labels = torch.rand(80, 2), 0.3 + torch.rand(80, 2), torch.rand(80), torch.randint(2, (80,))
    wanted = cv2.dnn.NMSBoxesBatched(torch.cat([corners, sizes], 1).tolist(), scores.tolist(), labels.tolist(), 0, 0.4)
    assert suppress(torch.cat([corners, corners + sizes], 1), scores, labels, 0.4).tolist() == list(wanted)


def test_points_go_to_the_smallest_box_around_them_and_never_to_padding():
    boxes = torch.tensor([[[0, 0, 1, 0.5], [0.5, 0, 0.75, 0.25], [0, 0.5, 1, 1]]])
    _, labels = assign(Points.of([4], torch.device("cpu")), boxes, torch.tensor([[0, 1, BACKGROUND]]))
    assert labels.view(4, 4).tolist() == [[0, 0, 1, 0], [0] * 4, [BACKGROUND] * 4, [BACKGROUND] * 4]


@given(st.integers(0, 999))
def test_a_box_follows_its_picture_through_any_framing(seed):
    _, mask, box = scene(seed)
    framing = Framing.draw(np.random.default_rng(seed), has_up=False)
    rows, columns = (framing.pictures([Image.fromarray(mask).convert("RGB")], 100)[0, 0] > 127).nonzero(as_tuple=True)
    moved = framing.boxes(torch.tensor([box]) / torch.tensor([WIDTH, HEIGHT] * 2))
    seen = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 100
    torch.testing.assert_close(moved[0], seen, rtol=0, atol=0.02)


def test_box_scores_check_place_and_class_and_the_published_one_does_not():
    truths = [Boxes([[0, 0, 10, 10]], [0])] * 4
    right, elsewhere = Boxes([[0, 0, 10, 10]], [0], [0.9]), Boxes([[20, 20, 30, 30]], [0], [0.8])
    twice = Boxes([[0, 0, 10, 10], [0, 0, 10, 9]], [0, 0], [0.9, 0.7])
    found = [right, elsewhere, right._replace(labels=[1]), twice]
    assert box_scores(truths, found)["f1"] == pytest.approx(100 * 2 * 2 / (4 + 5))
    assert box_scores(truths, found)["map50"] == pytest.approx(100 * 51 / 101)
    assert box_scores(truths, [right] * 4) == pytest.approx({"f1": 100, "map": 100, "map50": 100})
    assert box_scores(truths, [right._replace(scores=[0.4])] * 4)["f1"] == 0
    assert box_scores(truths, [Boxes([], [])] * 4) == {"f1": 0, "map": 0, "map50": 0}
    assert (presence_f1(truths, [elsewhere] * 4), box_scores(truths, [elsewhere] * 4)["f1"]) == (100, 0)


def test_dice_and_its_published_flaw():
    empty, some = np.zeros(4, bool), np.array([True, True, False, False])
    assert (dice(some, np.roll(some, 1)), dice(empty, empty), dice(empty, some)) == (50, 100, 0)
    assert published_dice(empty, some) == 100


@pytest.mark.parametrize("kind", [jitter, shuffle, noise, combined])
def test_a_disturbance_touches_its_share_of_frames_and_keeps_masks_in_register(kind):
    masks = torch.randint(2, (10, 60, 60))
    sequence = {"pictures": (255 * masks).byte()[:, None].repeat(1, 3, 1, 1), "masks": masks}
    disturbed = disturb(sequence, kind, 50, np.random.default_rng(0))
    assert 2 <= (disturbed["pictures"] != sequence["pictures"]).flatten(1).any(1).sum() <= 5
    assert torch.equal(disturbed["pictures"][:, 0] > 127, disturbed["masks"] > 0)
