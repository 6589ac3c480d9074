"""Margins and blank frames."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from alf_surg.video.crop import crop_margins, is_blank
from alf_surg.video.frames import read_frames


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


@pytest.mark.parametrize("colour", [(0, 0, 0), (14, 16, 15), (255, 255, 255), (0, 0, 255), (8, 8, 180)])
def test_black_white_and_no_signal_are_blank(colour):
    picture = np.full((240, 320, 3), colour, np.uint8)
    assert is_blank(picture)
    assert is_blank(masked(picture, 110))
    assert is_blank(captioned(picture, (130, 110), "NO SIGNAL"))


@pytest.mark.parametrize("picture", [tissue(), tissue() // 4, masked(tissue(), 50), np.full((9, 9, 3), (150, 10, 10))])
def test_dim_small_and_bloody_views_are_not_blank(picture):
    assert not is_blank(picture)


def test_real_margins_are_cut_and_only_lost_signal_is_blank(real_data):
    pictures = [picture for _, picture in read_frames(real_data / "clips" / "VID15_1911.mp4")]
    assert all(750 < crop_margins(picture).shape[1] < 765 for picture in pictures[:28])
    assert [is_blank(picture) for picture in pictures] == [False] * 28 + [True] * 4  # the recorder lost its signal
    assert not any(is_blank(picture) for _, picture in read_frames(real_data / "operations/video04.mp4", 0.25))
