"""What users bring, as synthetic embeddings: a direction a phase, an offset an operation, drift and flicker."""

import copy
import tracemalloc
from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter1d

from alf_surg import AlfSurgConfig, Procedure, Segment, Timeline
from alf_surg.core.errors import AlfSurgWarning
from alf_surg.core.timeline import Exclusion, runs
from alf_surg.embedding.embeddings import Embeddings
from alf_surg.metrics.frames import accuracy, macro_f1
from alf_surg.model.copies import without_copies
from alf_surg.model.decoding import second_start
from alf_surg.model.estimate import estimate_scores
from alf_surg.model.fitting import fit_apart, fit_model, new_model
from alf_surg.model.sampling import refine
from alf_surg.model.stream import Stream
from alf_surg.stages import FitOptions, Operation

DIM, PROCEDURE = 48, Procedure.load("cholecystectomy")
USUAL = [(0, 150), (1, 700), (2, 150), (3, 500), (4, 100), (5, 120), (6, 100)]
LOOKS = np.random.default_rng(0).normal(size=(8, DIM)) / DIM**0.5


def operation(route=USUAL, seed=10, fps=0.25, noise=1.0):
    generator = np.random.default_rng(seed)
    truth = np.concatenate([np.full(round(seconds * fps), phase) for phase, seconds in route])
    flicker, drift = generator.normal(size=(2, len(truth), DIM)) / DIM**0.5
    drift = gaussian_filter1d(drift, 20 * fps, axis=0)
    offset = 4 * LOOKS[7] + 0.7 * generator.normal(size=DIM) / DIM**0.5
    vectors = offset + 0.8 * LOOKS[truth] + noise * (flicker + 0.5 * drift / (drift.std() * DIM**0.5))
    return frames_of(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), fps), truth


def frames_of(vectors, fps=0.25):
    times = np.arange(len(vectors)) / fps
    return Embeddings(times, torch.as_tensor(vectors).float(), np.zeros(len(times), bool), len(times) / fps)


def labeled(seed, phases=range(7), noise=1.0):
    frames, truth = operation(seed=seed, noise=noise)
    middles = [(2.0 * (first + past) // 4 * 4, truth[first]) for first, past in runs(truth) if truth[first] in phases]
    rows = tuple(Segment(middle - 16, middle + 16, PROCEDURE.names[phase]) for middle, phase in middles)
    return Operation(frames, Timeline(f"op{seed}", rows))


def config(method="workflow"):
    return AlfSurgConfig(procedure=PROCEDURE.to_dict(), dim=DIM, fps=0.25, has_text=False, method=method)


def fitted(operations, method="workflow"):
    return fit_model(new_model(config(method)), operations, FitOptions(steps=0))


def decide(model, frames, **options):
    found = model.decode(frames, **options)
    return SimpleNamespace(
        choice=found.probabilities.argmax(1), confidence=found.probabilities.max(1), unfamiliar=found.unfamiliar
    )


@pytest.fixture(scope="module")
def model():
    return fitted([labeled(seed) for seed in (1, 2, 3)])


def test_one_shot_beats_the_chunks_alone():
    operations = [labeled(seed, range(seed, 7, 3)) for seed in range(3)]
    frames, truth = operation()
    whole, chunks = (
        macro_f1(truth, decide(fitted(operations, method), frames).choice) for method in ("workflow", "paper")
    )
    assert whole > 90 and whole > chunks


@pytest.mark.parametrize(
    "route",
    [
        USUAL,
        [(phase, seconds * (8 if phase == 1 else 1)) for phase, seconds in USUAL],
        [USUAL[index] for index in (0, 1, 2, 3, 5, 4, 6)],
        [part for part in USUAL if part[0] != 2],
        USUAL[2:],
        USUAL[:4],
        [(3, 300)],
        [(1, 160), (2, 140)],
        [(0, 200), (1, 5000), (2, 32), (3, 4000), (4, 100), (6, 100)],
    ],
    ids=["usual", "long", "swapped", "skipped", "late", "early", "one-phase", "excerpt", "brief-phase"],
)
def test_the_phases_that_happened_are_found_and_no_others(model, route):
    frames, truth = operation(route)
    decision = decide(model, frames)
    assert [decision.choice[first] for first, _ in runs(decision.choice)] == [phase for phase, _ in route]
    assert accuracy(truth, decision.choice) > 94 and not decision.unfamiliar


@pytest.mark.parametrize("extra", [0, 2])
def test_separate_clips_teach_with_or_without_unlabeled_recordings(extra):
    clips = [
        Operation(operation([(phase, 32)], seed=20 + index)[0], Timeline(f"clip{index}", (Segment(0, 32, name),)))
        for index, (phase, name) in enumerate([*enumerate(PROCEDURE.names)] * 3)
    ]
    frames, truth = operation()
    model = fitted(clips + [labeled(seed, phases=()) for seed in range(extra)])
    assert macro_f1(truth, decide(model, frames).choice) > 85


def test_blank_stretches_and_other_recordings_do_not_spoil_fitting():
    operations = [labeled(seed) for seed in (1, 2, 3)]
    for one in operations:
        one.embeddings.vectors[50:100], one.embeddings.blank[50:75] = torch.eye(DIM)[0], True
    other = Operation(frames_of(np.tile(np.eye(DIM)[1], (500, 1))), Timeline("other", ()))
    frames, truth = operation()
    assert macro_f1(truth, decide(fitted([*operations, other]), frames).choice) > 90


@pytest.mark.parametrize(
    "vectors",
    [np.tile(np.eye(DIM)[:3], (100, 1)), operation([(1, 12)])[0].vectors.tile(300, 1), np.zeros((1, DIM))],
    ids=["elsewhere", "loop", "nothing"],
)
def test_something_else_is_flagged_and_has_no_confidence(model, vectors):
    decision = decide(model, frames_of(vectors))
    assert decision.unfamiliar and decision.confidence.max() < 0.2


@pytest.mark.parametrize("blank", [False, True])
def test_a_feed_of_something_else_is_flagged(model, blank):
    frames = frames_of(np.tile(np.eye(DIM)[:3], (100, 1)))
    frames.blank[:] = blank
    decision = decide(model, frames, online=True)
    assert decision.unfamiliar and decision.confidence.max() < 0.2


@pytest.mark.parametrize("method", ["workflow", "paper"])
def test_online_the_future_changes_nothing(method):
    model, (frames, truth) = fitted([labeled(seed) for seed in (1, 2, 3)], method), operation()
    other = frames_of(torch.cat([frames.vectors[:200], operation(USUAL[::-1], seed=5)[0].vectors]))
    first, second = decide(model, frames, online=True), decide(model, other, online=True)
    assert (first.choice[:200] == second.choice[:200]).all()
    np.testing.assert_allclose(first.confidence[:200], second.confidence[:200], atol=1e-6)
    assert (first.choice[200:] != second.choice[200 : len(truth)]).any()
    assert accuracy(truth, first.choice) > 75

    stream = Stream(model)
    live = [stream.step(frames.take(slice(row, row + 1))).phase for row in range(len(frames))]
    assert list(map(PROCEDURE.names.index, live)) == first.choice.tolist()


def test_errors_lie_where_confidence_is_low():
    model = fitted([labeled(seed, noise=2.5) for seed in (1, 2, 3)])
    cases = [operation(seed=seed, noise=2.5) for seed in range(10, 16)]
    decisions = [decide(model, frames) for frames, _ in cases]
    confidence = np.concatenate([decision.confidence for decision in decisions])
    wrong = np.concatenate([decision.choice != truth for decision, (_, truth) in zip(decisions, cases, strict=True)])
    assert wrong[confidence < np.quantile(confidence, 0.2)].sum() > wrong.sum() / 2 > 0
    assert confidence.mean() == pytest.approx(1 - wrong.mean(), abs=0.1)


def test_refining_finds_the_dense_boundaries_from_a_third_of_the_frames(model):
    frames, truth = operation([(phase, seconds + 1) for phase, seconds in USUAL], fps=1, noise=0.5)

    finer = copy.deepcopy(model)
    finer.config.fps = 1
    seen, _, timeline = refine(finer, frames.duration, lambda times: frames.take(times.astype(int)))
    assert len(seen) < len(truth) / 3
    assert [row.start for row in timeline] == [first for first, _ in runs(truth)]


def test_shots_at_a_finer_rate_do_not_make_single_frames_look_strange():
    operations = [Operation(operation(seed=seed, fps=2, noise=3)[0], labeled(seed).labels) for seed in (1, 2, 3)]
    assert not decide(fitted(operations), operation(noise=3)[0]).unfamiliar


def test_memory_grows_in_step_with_length(model):
    peaks = []
    for stretch in (1, 5):
        frames, _ = operation([(phase, seconds * stretch) for phase, seconds in USUAL])
        tracemalloc.start()
        decide(model, frames)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 5.5 * peaks[0]


def test_another_sites_adapter_supplies_the_phases_that_have_no_label(model):
    extended, (frames, truth) = fit_model(model, [labeled(7, phases=[1])]), operation()
    assert extended.config.operations == [3, 4, 3, 3, 3, 3, 3] and model.config.operations == [3] * 7
    assert macro_f1(truth, decide(extended, frames).choice) > 90


def test_the_estimate_needs_phases_in_two_recordings_and_never_trusts_a_guess():
    def estimate(operations):
        return estimate_scores(new_model(config()), operations)

    def guessed(one):
        return Operation(
            one.embeddings, Timeline(one.labels.video, tuple(replace(r, confidence=1) for r in one.labels))
        )

    operations = [labeled(seed) for seed in (1, 2, 3)]
    assert estimate(operations)["f1"][0] > 80
    assert estimate([labeled(seed, range(seed, 7, 3)) for seed in range(3)]) is None
    assert estimate([*map(guessed, operations)]) is None
    assert estimate([operations[0], *map(guessed, operations[1:])])["recordings"] == 1


def test_the_estimate_names_a_phase_whose_labels_are_wrong():
    operations = [labeled(seed, phases=(0, 1, 3, 4, 5, 6)) for seed in (1, 2, 3)]
    for index, start in enumerate((160, 1400, 760)):
        rows = sorted([*operations[index].labels, Segment(start, start + 32, "ClippingCutting")], key=lambda r: r.start)
        operations[index] = Operation(operations[index].embeddings, Timeline(f"op{index}", tuple(rows)))
    settings = config()
    settings.estimate = estimate_scores(new_model(config()), operations)
    assert "ClippingCutting" in settings.outlook and "GallbladderPackaging" not in settings.outlook


def test_a_row_that_the_others_contradict_is_named_on_its_own_clock_and_teaches_nothing():
    operations, named = [labeled(seed) for seed in (1, 2, 3)], []
    options = FitOptions(contradicted=lambda *finding: named.append(finding))
    fit_model(new_model(config()), operations, options)
    assert not named

    frames, labels = operations[1]
    frames, wrong = replace(frames, excluded=(Exclusion(0, 40, "blank"),)), Segment(300, 332, "GallbladderPackaging")
    rows = tuple(sorted([*labels, wrong], key=lambda row: row.start))
    spoilt, clean = (
        fit_model(new_model(config()), [operations[0], Operation(frames, own), operations[2]], options)
        for own in (replace(labels, segments=rows), labels)
    )
    assert named == [("op2", wrong, "CalotTriangleDissection")]
    assert torch.equal(spoilt.scorer.weight, clean.scorer.weight)


@pytest.mark.parametrize(("pause", "start"), [(0, "30:24"), (400, "37:04")])
def test_two_operations_in_a_recording_to_fit_on_are_taken_as_two(model, pause, start):
    (first, early), (second, late), third = (labeled(seed) for seed in (1, 2, 3))
    shift = first.duration + pause
    frames = frames_of(torch.cat([first.vectors, first.vectors[: pause // 4], second.vectors]))
    frames = replace(frames, excluded=(Exclusion(first.duration, shift, "blank"),) * bool(pause))
    rows = *early, *(replace(row, start=row.start + shift, end=row.end + shift) for row in late)
    with pytest.warns(AlfSurgWarning, match=f"both: a second operation starts at about {start}, so"):
        found, apart = fit_apart(new_model(config()), [Operation(frames, Timeline("both", rows)), third])
    assert found.config.operations == model.config.operations
    assert torch.equal(found.scorer.weight, model.scorer.weight)
    assert estimate_scores(new_model(config()), apart) == estimate_scores(
        new_model(config()), [labeled(seed) for seed in (1, 2, 3)]
    )


@pytest.mark.parametrize(
    ("before", "after", "start"),
    [(USUAL, USUAL[:2], 2424), (USUAL[3:], USUAL, 1420), (USUAL[:2], USUAL[2:], None), (USUAL[:5], USUAL[5:], None)],
    ids=["the next begins", "the last one ends", "an early pause", "a late pause"],
)
def test_part_of_another_operation_beyond_a_break_is_found(model, before, after, start):
    first, second = operation(before, 11)[0], operation(after, 11 if start is None else 12)[0]
    frames = frames_of(torch.cat([first.vectors, first.vectors[:150], second.vectors]))
    frames = replace(frames, excluded=(Exclusion(first.duration, first.duration + 600, "blank"),))
    assert second_start(model, frames, model.score(frames), Timeline("op", ())) == start


def test_a_trimmed_copy_is_no_further_patient_and_its_labels_are_kept():
    (frames, labels), other = labeled(1), labeled(2)
    again = frames.vectors[10:-30] + 0.01 * torch.randn(len(frames) - 40, DIM, generator=torch.manual_seed(0))
    early = Timeline("trimmed", tuple(replace(r, start=r.start - 40, end=r.end - 40) for r in labels.segments[:4]))
    given = [
        Operation(frames_of(again), early),
        Operation(frames, replace(labels, segments=labels.segments[3:])),
        other,
    ]
    with pytest.warns(AlfSurgWarning, match="trimmed is op1, from 40 s on"):
        assert [one.labels for one in without_copies(given)] == [labels, other.labels]


def test_labels_overrule_the_procedures_usual_lengths():
    route = [(phase, 1500 if phase == 2 else 200) for phase in range(7)]
    edges = np.cumsum([0, *(seconds for _, seconds in route)]).tolist()
    told = Timeline("op", tuple(map(Segment, edges[:-1], edges[1:], PROCEDURE.names)))
    site = fitted([Operation(operation(route, seed)[0], told) for seed in (1, 2)]).decoder.site
    assert site.shares.argmax() == 2 and site.seconds_spent()[2] > 1000


def test_online_a_glimpse_of_another_phase_changes_nothing_and_the_time_left_runs_down(model):
    frames, _ = operation()
    frames.vectors[100] = frames.vectors[-1]
    stream = Stream(model)
    moments = [stream.step(frames.take(slice(row, row + 1))) for row in range(len(frames))]
    assert [phase for phase, _ in groupby(moment.phase for moment in moments)] == list(PROCEDURE.names)
    low, high = np.transpose([moment.remaining_interval for moment in moments])
    left = frames.duration - frames.times
    assert np.mean((low < left) & (left < high)) > 0.8 and high[-1] < low[0]


def test_only_a_phase_that_is_nearly_all_outside_the_body_makes_that_surgery():
    frames, labels = labeled(1)
    start = labels.segments[4].start
    for seconds, ignored in ((24, []), (32, ["outside the body"])):
        outside = replace(frames, excluded=(Exclusion(start, start + seconds, "outside the body"),))
        assert fitted([Operation(outside, labels)]).config.ignored_exclusions == ignored
