"""The batched, masked model against the equations of docs/method.md, written out one phase and one atom at a time."""

from itertools import permutations

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.linalg import fractional_matrix_power
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from alf_surg import AlfSurgConfig, AlfSurgForPhaseRecognition
from alf_surg.functional import atomic_attention, mutual_exclusion_loss, unit
from alf_surg.nn import PresenceHead


def cos(left, right):
    return F.cosine_similarity(left, right, dim=0)


def matrix(layer):
    return torch.eye(12) + layer.up.T @ layer.down


def fuse(model, frames, text):
    fusion, head = model.scorer.fusion, model.scorer.fusion.presence
    weights = torch.softmax(fusion.scale() * frames @ (matrix(fusion.query) @ text), 0)
    fused = unit(weights @ frames @ matrix(fusion.value).T)
    hidden = torch.cat([head.seen.weight, head.said.weight], 1) @ torch.cat([fused, text]) + head.seen.bias
    return weights, fused, torch.sigmoid(hidden.relu() @ head.weight + head.bias)


def pool(model, frames):
    return unit((frames @ matrix(model.scorer.fusion.value).T).mean(0))


def logit(model, query, shots, texts):
    builder, matcher, rows = model.scorer.prototypes, model.matcher, []
    for text in texts:
        w, v, p = map(torch.stack, zip(*(fuse(model, shot, text) for shot in shots), strict=True))
        visual = unit(p @ v)
        gate1 = torch.sigmoid(builder.gate1.slope * p.mean() + builder.gate1.bias)
        prototype = unit(gate1 * visual + (1 - gate1) * text)
        cues = torch.stack([p.mean(), w.amax(1).mean(), (1 + torch.stack([cos(one, visual) for one in v]).mean()) / 2])
        confidence = (cues ** builder.cue_logits.softmax(0)).prod()
        gate3 = torch.sigmoid(matcher.gate3.slope * (confidence - 0.5) + matcher.gate3.bias)
        _, seen, present = fuse(model, query, text)
        rows.append(
            (p.mean(), prototype, confidence, gate3 * cos(seen, prototype) + (1 - gate3) * cos(seen, text), present)
        )
    p, prototypes, confidence, s, present = map(torch.stack, zip(*rows, strict=True))
    gate2 = builder.gate2.network(torch.stack([p.mean(), (p > 0.5).float().mean(), p.var(correction=0)])).sigmoid()
    chunks = unit(torch.stack([pool(model, shot) for shot in shots]).mean(0))
    whole = unit(gate2 * unit(prototypes.mean(0)) + (1 - gate2) * chunks)
    entropy = torch.distributions.Categorical(logits=20 * s).entropy()
    gate4 = matcher.gate4.network(torch.stack([present.mean(), entropy, confidence.mean()])).sigmoid()
    return matcher.scale() * (gate4 * (present @ s) / present.sum() + (1 - gate4) * cos(pool(model, query), whole))


def test_logits_and_loss_follow_the_equations(build, shots):
    model, (frames, mask), labels = build(), shots, torch.tensor([0, 1, 2, 0])
    queries = unit(torch.randn(4, 8, 12))
    texts = [model.scorer.atom_texts[phase, :count] for phase, count in enumerate(model.scorer.atom_counts)]
    logits = torch.stack(
        [torch.cat([logit(model, q, frames[c][mask[c]], texts[c]) for c in range(3)]) for q in queries]
    )
    similarity = torch.stack([pool(model, query) for query in queries]) @ model.scorer.class_texts.T
    overlaps = [
        [cos(fuse(model, query, a)[0], fuse(model, query, b)[0]) for a, b in permutations(texts[label], 2)]
        for query, label in zip(queries, labels, strict=True)
    ]
    exclusion = sum(sum(pairs) / len(pairs) for pairs in overlaps if pairs) / len(queries)
    loss = F.cross_entropy(logits, labels) + 0.3 * F.cross_entropy(20 * similarity, labels) + exclusion

    for output in (model(queries, labels), model(queries, labels, frames, mask)):
        torch.testing.assert_close(output.logits, logits, atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(output.loss, loss, atol=1e-4, rtol=1e-4)


def test_attention_is_torchs():
    queries, frames = torch.randn(2, 3, 5), torch.randn(2, 8, 5)
    expected = F.scaled_dot_product_attention(queries, frames, frames, scale=1.5)
    torch.testing.assert_close(atomic_attention(queries, frames, 1.5) @ frames, expected)


def test_exclusion_is_zero_for_apart_and_one_for_alike():
    mask = torch.ones(1, 2, dtype=torch.bool)
    assert mutual_exclusion_loss(torch.eye(2)[None], mask) == 0
    assert mutual_exclusion_loss(torch.full((1, 2, 2), 0.5), mask) == pytest.approx(1)


def test_training_starts_from_the_backbones_own_space():
    model = AlfSurgForPhaseRecognition(AlfSurgConfig(dim=6, method="paper"))
    for layer in (model.features, model.scorer.fusion.value, model.scorer.fusion.query):
        assert torch.equal(layer(torch.eye(6)), torch.eye(6))
    assert not model.matcher.gate4.network[-1].weight.any()
    assert model.matcher.scale().item() == pytest.approx(20)


def test_whitening_is_the_inverse_root_of_the_shrunk_covariance_within_phases(build, shots):
    whitening, (frames, mask), query = build().features, shots, unit(torch.randn(5, 12))
    whitening.learn(frames, mask)
    own = [frames[phase][mask[phase]].flatten(0, 1).numpy() for phase in range(3)]
    labels = np.repeat(range(3), list(map(len, own)))
    covariance = LinearDiscriminantAnalysis(store_covariance=True).fit(np.concatenate(own), labels).covariance_
    root = fractional_matrix_power(covariance + 2 * covariance.diagonal().mean() * np.eye(12), -0.5)
    expected = (query.numpy() - np.mean([one.mean(0) for one in own], 0)) @ root
    torch.testing.assert_close(whitening(query), unit(torch.tensor(expected).float()))


def test_presence_starts_as_the_likeness_to_the_atoms_own_text():
    torch.manual_seed(0)
    head, texts, fused = PresenceHead(64), unit(torch.randn(3, 64))[[0, 1, 2, 2]], unit(torch.randn(4, 64))
    head.start_from(texts)
    fused = unit(fused + texts * torch.tensor([[-1], [0.5], [1], [2]]))
    expected = torch.sigmoid(6 * (fused * texts).sum(-1).relu() - 2)
    torch.testing.assert_close(head(fused, texts), expected)


def test_an_episode_reaches_every_parameter(build, shots):
    model = build()
    model(unit(torch.randn(3, 8, 12)), torch.arange(3), *shots).loss.backward()
    assert [name for name, p in model.named_parameters() if not (p.grad.isfinite().all() and p.grad.any())] == []


@pytest.mark.parametrize("off", [{"has_text": False}, {"use_atomic_prototypes": False, "use_atomic_matching": False}])
def test_without_atoms_it_is_a_prototypical_network(build, shots, off):
    model, (frames, mask), query = build(**off), shots, unit(torch.randn(8, 12))
    means = torch.stack([unit(sum(pool(model, shot) for shot in frames[c][mask[c]])) for c in range(3)])
    torch.testing.assert_close(model(query[None]).logits[0], model.matcher.scale() * means @ pool(model, query))


def test_details_show_the_parts_that_are_off(build):
    model = build(use_attention=False, use_presence=False, fixed_gates={"gate1": 0.5, "gate4": 0.25})
    output = model(unit(torch.randn(2, 8, 12)), output_details=True)
    assert (output.attention == 1 / 8).all() and (output.presence == 1).all()
    assert (output.gates["gate1"] == 0.5).all() and output.gates["gate4"].tolist() == [[0.25] * 3] * 2
    assert output.gates["gate3"].unique().numel() > 1


def test_shots_can_be_added_later(build, shots):
    model, (frames, mask) = build(), shots
    parts = model.scorer.summarize(frames[:, :1], mask[:, :1]), model.scorer.summarize(frames[:, 1:], mask[:, 1:])
    for whole, first, second in zip(model.scorer.support(), *parts, strict=True):
        torch.testing.assert_close(whole, first + second)
