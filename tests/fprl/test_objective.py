"""FPRL's parts, one at a time and wired together."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from alf_surg.data.views import CROP_PLACES, CROP_SIZES, MIN_WINDOW, crop_box, view_offsets
from alf_surg.fprl.presets import PLANS, PRESETS, plan_for
from alf_surg.functional.fprl.context import attention_pool, contrastive_loss
from alf_surg.functional.fprl.masking import choose_mask, sampling_loss, visible_count
from alf_surg.functional.fprl.reconstruction import pixel_targets, restore_pixels
from alf_surg.functional.patches import crop, crop_grid, from_patches, take, to_patches
from alf_surg.models.fprl.objective import FprlForPreTraining
from alf_surg.nn import AdaptiveMasking
from tests.fprl.test_encoders import student


def test_views_cover_the_published_ranges():
    generator = np.random.default_rng(0)
    views = np.reshape([view_offsets(50, 2, generator) for _ in range(300)], (-1, 3, 2))
    assert [(views[:, view].min(), views[:, view].max()) for view in range(3)] == [(2, 16), (17, 31), (33, 46)]
    assert (len(CROP_SIZES), len(CROP_PLACES)) == (10, 13)


@given(st.integers(MIN_WINDOW, 60), st.floats(0.3, 3), st.integers(0, 99))
def test_any_window_has_six_frames_in_order_and_a_crop_inside(window, aspect, seed):
    offsets = view_offsets(window, 2, generator := np.random.default_rng(seed))
    assert offsets == sorted(set(offsets)) and len(offsets) == 6 and offsets[-1] < window
    left, top, right, bottom = crop_box(aspect, generator)
    assert 0 <= left < right <= 1 and 0 <= top < bottom <= 1
    assert 0.74 < aspect * (right - left) / (bottom - top) < 1.34


def test_top_k_shows_the_most_salient_patches():
    mask = choose_mask(torch.tensor([[[0.1, 0.4, 0.2, 0.3]]]), 0.5, sample=False)
    assert (mask.visible.tolist(), mask.masked.tolist()) == ([[[1, 3]]], [[[0, 2]]])
    assert (visible_count(196, 0.9), visible_count(10, 0.9), visible_count(4, 0.99)) == (19, 1, 1)


def test_sampling_follows_the_saliency():
    saliency = torch.tensor([0.1, 0.4, 0.2, 0.3])
    drawn = choose_mask(saliency.expand(8000, 1, 4), 0.75, sample=True).visible
    torch.testing.assert_close(drawn.flatten().bincount() / 8000, saliency, atol=0.02, rtol=0)


def test_the_teacher_steers_the_mask():
    teacher = torch.ones(1, 1, 16, 4)
    teacher[0, 0, 11] *= 9
    assert AdaptiveMasking(16, 4, 8, 2, 0.95, alpha=0.5).eval()(torch.randn(1, 1, 3, 16, 16), teacher).visible == 11


def test_the_scorer_learns_to_show_what_is_hard_to_reconstruct():
    masking = AdaptiveMasking(16, 4, 8, 2, ratio=0.75, alpha=0.05)
    optimizer = torch.optim.Adam(masking.parameters(), 0.01)

    def attempt():
        hard = (torch.rand(16, 1, 16).argsort(-1) < 4).float()
        pixels = from_patches(hard[..., None, None] + 0.3 * torch.randn(16, 1, 16, 3, 16))
        mask = masking(pixels, torch.ones(16, 1, 16, 2))
        return mask, 0.1 + take(hard[..., None], mask.masked)[..., 0], take(hard[..., None], mask.visible).mean()

    for _ in range(40):
        optimizer.zero_grad()
        (1e-4 * sampling_loss(*attempt()[:2])).backward()
        optimizer.step()
    masking.eval()
    assert attempt()[2] > 0.95


def test_pixel_targets_are_standardised_by_patch_and_color():
    pictures = torch.rand(3, 8, 8)
    patches = to_patches(pictures, 4)
    corner = pictures[:, :4, 4:].permute(1, 2, 0).flatten(0, 1)
    torch.testing.assert_close(
        pixel_targets(patches)[1], ((corner - corner.mean(0)) / (corner.std(0) + 1e-6)).flatten()
    )
    torch.testing.assert_close(from_patches(restore_pixels(pixel_targets(patches), patches)), pictures)


def test_cropping_tokens_picks_those_under_the_box():
    tokens = torch.arange(16.0).view(1, 16, 1)
    assert crop_grid(tokens, torch.tensor([[0.5, 0.25, 1, 0.75]]), 2).flatten().tolist() == [6, 7, 10, 11]


def test_cropping_pictures_agrees_with_pillow():
    pictures, box = torch.randint(256, (1, 2, 3, 20, 36), dtype=torch.uint8), (0.25, 0.1, 0.75, 1.0)
    image = Image.fromarray(pictures[0, 1].permute(1, 2, 0).numpy())
    wanted = np.asarray(image.resize((24, 24), Image.Resampling.BILINEAR, (9, 2, 27, 20)), int)
    assert np.abs(crop(pictures, torch.tensor([box]), 24)[0, 1].permute(1, 2, 0).numpy() - wanted).max() <= 1


def test_pooling_and_contrast_by_hand():
    attention = torch.tensor([[[1.0, 0.0], [0.5, 0.5]]])
    assert attention_pool(torch.tensor([[[4.0], [8.0]]]), attention).item() == 5
    assert contrastive_loss(3 * torch.eye(2), torch.eye(2), 0.5).item() == pytest.approx(np.log(1 + np.exp(-2)))


def wired(objective):
    model = FprlForPreTraining(student(), objective, teacher_width=8).train()
    views = [torch.randn(3, 2, 3, 16, 16, requires_grad=True) for _ in range(3)]
    return model, views, model(*views, torch.randn(3, 2, 16, 8))


def test_the_loss_is_the_papers_and_reaches_every_module():
    model, (past, _, future), (loss, terms) = wired(PLANS["tiny"].objective)
    published = PLANS["small"].objective
    assert (published.reconstruction, published.past, published.future, published.contrast) == (1, 0.8, 0.8, 1)
    torch.testing.assert_close(loss, sum(getattr(model.objective, name) * term for name, term in terms.items()))
    loss.backward()
    idle = {name for name, parameter in model.named_parameters() if parameter.grad is None or not parameter.grad.any()}
    assert idle == {f"prediction.target.{name}" for name, _ in model.prediction.target.named_parameters()}
    assert past.grad is None and future.grad is None


def test_the_student_cannot_see_masked_patches():
    model = FprlForPreTraining(student(), replace(PLANS["tiny"].objective, adaptive_masking=False), 8).eval()
    current, other, teacher = torch.randn(2, 2, 3, 16, 16), torch.randn(2, 2, 3, 16, 16), torch.randn(2, 2, 16, 8)

    def terms(view):
        torch.manual_seed(1)
        return model(other, view, other, teacher).terms

    torch.manual_seed(1)
    places = model.masking(current, teacher).masked[..., None, None].expand(-1, -1, -1, 3, 16)
    before, after = terms(current), terms(from_patches(to_patches(current, 4).scatter(2, places, 0.0)))
    assert {name for name in before if before[name] != after[name]} == {"reconstruction", "sampling"}


def test_the_target_head_is_a_moving_average():
    prediction = wired(PLANS["tiny"].objective)[0].prediction
    start = prediction.target[1].weight.clone()
    prediction.online[1].weight.detach().add_(1)
    prediction.update_target()
    torch.testing.assert_close(prediction.target[1].weight, start + 0.004)


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_gives_every_trained_parameter_a_gradient(preset):
    model, _, output = wired(plan_for("tiny", preset).objective)
    output.loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters() if parameter.requires_grad)
