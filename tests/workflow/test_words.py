"""Synthetic patch tokens: a changing background, and in one patch of twenty the phase's instrument."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from alf_surg import AlfSurgConfig, AlfSurgError, Procedure, Segment, Timeline
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.model.estimate import estimate_scores
from alf_surg.model.fitting import fit_model, new_model
from alf_surg.stages import Operation
from alf_surg.workflow.settings import WordSettings
from alf_surg.workflow.words import cluster

DIM, PATCHES, NAMES = 32, 20, ("Hook", "Clip", "Bag")
TOOLS, TISSUES = torch.randn(33, DIM, generator=torch.Generator().manual_seed(0)).split([3, 30])
TRUTH = np.repeat([0, 1, 2], 80)
ROWS = tuple(Segment(320 * index + 100, 320 * index + 200, name) for index, name in enumerate(NAMES))


def recording(seed):
    random = torch.Generator().manual_seed(seed)
    tokens = TISSUES[torch.randint(len(TISSUES), (len(TRUTH), PATCHES), generator=random)]
    tokens[:, 7] = TOOLS[TRUTH]
    tokens += 0.3 * torch.randn(tokens.shape, generator=random)
    times = 4.0 * np.arange(len(TRUTH))
    return Embeddings(times, F.normalize(tokens.mean(1), dim=-1), times < 0, 960.0, (25 * tokens).to(torch.int8))


def fitted(patch_dim):
    config = AlfSurgConfig(procedure=Procedure.from_names(NAMES).to_dict(), dim=DIM, patch_dim=patch_dim, fps=0.25)
    return fit_model(new_model(config), [Operation(recording(seed), Timeline("op", ROWS)) for seed in (1, 2)])


@pytest.fixture(scope="module")
def model():
    return fitted(DIM)


def test_words_see_an_instrument_that_the_pooled_vector_hardly_does(model):
    words, pooled = (np.mean(one.score(recording(3)).argmax(1) == TRUTH) for one in (model, fitted(0)))
    assert words > 0.97 > 0.9 > pooled


def test_the_evidence_lies_on_the_instrument_and_adds_up_to_the_score(model):
    frame = recording(3).take(slice(100, 101))
    maps = np.array([model.evidence(frame.patches[0].float().reshape(4, 5, DIM), name) for name in NAMES])
    assert maps[1].argmax() == 7
    linear = (model.extract(frame) @ model.scorer.weight)[0].numpy()
    np.testing.assert_allclose(maps.sum((1, 2)), linear - linear.mean(), atol=1e-4)


def test_what_few_frames_show_becomes_no_word():
    tokens = F.normalize(torch.cat([TOOLS[:1].expand(30, -1), TISSUES[:3].repeat(100, 1)]), dim=-1)
    frames = torch.cat([torch.arange(30) % 3, torch.arange(300)])
    words = cluster(tokens[27:].flip(0).roll(1, 0), frames[27:].flip(0).roll(1, 0), WordSettings())
    likeness = (tokens[[0, 30, 31, 32]] @ words.T).amax(1)
    assert likeness[0] < 0.5 and (likeness[1:] > 0.99).all()


def test_pooled_vectors_alone_are_refused_plainly(model):
    with pytest.raises(AlfSurgError, match="patch tokens"):
        model(recording(3).vectors[:, None])


def test_the_estimate_is_the_same_however_its_folds_come_by_the_words(model):
    operations = [Operation(recording(seed), Timeline("op", ROWS)) for seed in (1, 2)]
    start = new_model(model.config.unfitted())
    shared, refitted = (estimate_scores(start, operations, features=words) for words in (model.features, None))
    assert shared["f1"] == pytest.approx(refitted["f1"], abs=3) and shared["f1"][0] > 85
