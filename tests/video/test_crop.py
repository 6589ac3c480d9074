"""Margins and blank frames."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from alf_surg.video.crop import crop_margins
from alf_surg.video.frames import read_frames
from alf_surg.video.sketch import shows_nothing, sketch
from alf_surg.video.stereo import one_eye
from tests.video.screens import knot_tying, pattern, surgery, theatre


def is_blank(picture):
    return shows_nothing(sketch(picture))


def tissue(height=240, width=320):
    return np.random.default_rng(0).integers((120, 30, 30), (230, 110, 110), (height, width, 3), np.uint8)


def masked(picture, radius):
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    return picture * (np.hypot(rows - picture.shape[0] / 2, columns - picture.shape[1] / 2) < radius)[..., None]


def captioned(picture, place, text):
    image = Image.fromarray(picture)
    ImageDraw.Draw(image).text(place, text, "white", ImageFont.load_default(12))
    return np.asarray(image)


@given(st.lists(st.integers(0, 200), min_size=4, max_size=4))
def test_noisy_borders_go_and_nothing_else(widths):
    top, bottom, left, right = widths
    framed = np.pad(tissue(), ((top, bottom), (left, right), (0, 0)))
    noise = np.random.default_rng(1).integers(0, 20, framed.shape, np.uint8)
    assert np.array_equal(crop_margins(np.maximum(framed, noise)), tissue())


def test_a_circular_mask_is_cut_to_its_square_despite_captions_beside_it():
    picture = captioned(masked(tissue(240, 426), 100), (4, 4), "DOE, J.\n01.02.1960\nGain 2\nLight 80\nREC\n" * 3)
    assert crop_margins(picture).shape[:2] == pytest.approx((200, 200), abs=3)


def test_a_black_instrument_does_not_split_the_picture():
    picture = tissue()
    picture[:, 200:240] = 0
    assert crop_margins(picture).shape == picture.shape


@pytest.mark.parametrize("picture", [np.zeros((240, 320, 3), np.uint8), masked(tissue(), 12), tissue(1, 1)])
def test_a_dark_picture_stays_whole(picture):
    assert crop_margins(picture).shape == picture.shape


@pytest.mark.parametrize("color", [(0, 0, 0), (14, 16, 15), (255, 255, 255), (0, 0, 255), (8, 8, 180)])
def test_black_white_and_no_signal_are_blank(color):
    picture = np.full((240, 320, 3), color, np.uint8)
    assert is_blank(picture)
    assert is_blank(masked(picture, 110))
    assert is_blank(captioned(picture, (130, 110), "NO SIGNAL"))


@pytest.mark.parametrize(
    "picture", [surgery(5), surgery(5) // 4, masked(surgery(5), 45), surgery(90) // np.uint8([1, 4, 4])]
)
def test_dim_small_and_bloody_views_are_not_blank(picture):
    assert not is_blank(picture)


def eyes(picture):
    """The second eye sees the scene shifted, more so at the bottom, which is nearer, and a little darker."""
    shifted = [np.roll(row, 6 + 12 * index // len(picture), axis=0) for index, row in enumerate(picture)]
    return picture, (0.9 * np.array(shifted)).astype(np.uint8)


@pytest.mark.parametrize("margins", ["none", "each", "both"])
@pytest.mark.parametrize("squeezed", [False, True])
@pytest.mark.parametrize("axis", [0, 1], ids=["above", "beside"])
def test_one_eye_of_a_stereo_pair_is_used_in_its_true_shape(axis, squeezed, margins):
    def framed(picture, width):
        return np.pad(picture, ((width // 2, width // 2), (width, width), (0, 0)))

    view = surgery(25)[30:190, 90:290]
    pair = np.concatenate([framed(eye, 20 * (margins == "each")) for eye in eyes(view)], axis)
    pair = framed(pair.take(range(0, pair.shape[axis], 1 + squeezed), axis), 40 * (margins == "both"))
    eye = crop_margins(pair)
    rim = np.subtract(eye.shape, view.shape)[:2] // 2  # stretching blends one line of a margin with the picture
    assert rim.max() <= squeezed
    assert np.abs(eye[rim[0] :, rim[1] :][:160, :200].astype(int) - view).mean() < 3


@pytest.mark.parametrize("layout", ["gap", "status bar", "out of line"])
def test_the_second_eye_need_not_start_half_way(layout):
    left, right = eyes(surgery(25)[30:190, 90:290])
    pair = {
        "gap": np.vstack([left, np.zeros_like(left[:8]), right]),
        "status bar": np.vstack([left, right, np.full_like(left[:16], 70)]),
        "out of line": np.hstack([left, np.roll(right, 6, 0)]),
    }[layout]
    eye = crop_margins(pair)
    assert eye.shape == pytest.approx(left.shape, abs=3)
    assert np.array_equal(eye[:157], left[:157])


def test_eyes_on_alternate_lines_are_told_apart():
    left, pair = eyes(surgery(25)[30:190, 90:290])
    pair[::2] = left[::2]
    assert np.array_equal(crop_margins(pair), Image.fromarray(left[::2]).resize((200, 160)))


@pytest.mark.parametrize("draw", [surgery, theatre, pattern("pal75bars"), knot_tying(theatre(0))])
def test_one_camera_is_not_taken_for_two(draw):
    assert all(one_eye(picture) is picture for picture in map(draw, range(0, 100, 7)))


def test_real_margins_are_cut_and_only_lost_signal_is_blank(real_data):
    pictures = [picture for _, picture in read_frames(real_data / "clips" / "VID15_1911.mp4")]
    assert all(750 < crop_margins(picture).shape[1] < 765 for picture in pictures[:28])
    assert [is_blank(picture) for picture in pictures] == [False] * 28 + [True] * 4  # the recorder lost its signal
    assert not any(is_blank(picture) for _, picture in read_frames(real_data / "operations/video04.mp4", 0.25))
