"""`score` as users call it."""

import json

import pytest

from alf_surg import AlfSurgError, Procedure, Segment, Timeline
from alf_surg.api.score import score
from alf_surg.labels.options import LabelOptions

CHOLEC80 = Procedure.load("cholecystectomy").names


def timeline(*stretches, video="op"):
    """From `(Cholec80 phase number, seconds)` pairs."""
    segments, start = [], 0
    for phase, seconds in stretches:
        segments.append(Segment(start, start + seconds, CHOLEC80[phase]))
        start += seconds
    return Timeline(video, tuple(segments))


@pytest.fixture
def run(cli, tmp_path):
    def run(results, labels, *words):
        for name, rows in (("results", results), ("labels", labels)):
            (tmp_path / f"{name}.csv").write_text("\n".join(["video,start,end,phase", *rows.split()]))
        return cli("score", tmp_path / "results.csv", "--labels", tmp_path / "labels.csv", *words)

    return run


def test_videos_count_alike_whatever_their_length(run):
    done = run("a,0,10,x b,0,45,x b,45,90,y", "A.mp4,0,10,X b.mp4,0,90,x c.mp4,0,5,y", "--json")
    scores = json.loads(done.out)
    assert (scores["accuracy"], scores["pooled"]["accuracy"]) == (75, pytest.approx(55))
    assert scores["f1"] == pytest.approx((100 + 100 / 3) / 2)
    assert scores["phases"]["X"]["duration_error"] == 22.5
    assert (list(scores["videos"]), scores["relaxed"], done.err) == (["a", "b"], None, "")


def test_unlabeled_time_is_skipped_and_unpredicted_time_is_wrong(run):
    done = run("a,0,10,z a,10,25,x", "a,10,30,x", "--json")
    assert json.loads(done.out)["accuracy"] == 75
    assert json.loads(done.out)["f1"] == pytest.approx(600 / 7)
    assert "25.0% of the labelled time has no prediction" in done.err


def test_json_is_strict_where_a_score_is_undefined(run):
    assert json.loads(run("a,0,9,x", "a,0,9,x", "--json").out)["over_videos"]["f1"]["std"] is None


def test_time_is_exact_unless_frames_are_asked_for(run):
    files = "a,0,1.5,x a,1.5,4,y", "a,0,2,x a,2,4,y", "--json"
    assert json.loads(run(*files).out)["accuracy"] == 87.5
    assert json.loads(run(*files, "--fps", 1).out)["accuracy"] == 100


@pytest.mark.parametrize(
    ("rule", "f1", "words"),
    [("seen", "55.56", "truth or prediction"), ("true", "83.33", "in its truth;"), ("all", "23.81", "all phases")],
)
def test_the_output_names_its_rule(run, rule, f1, words):
    options = "--absent", rule, "--procedure", "cholecystectomy", "--first-id", 0, "--full"
    done = run("a,0,2,0 a,2,3,1 a,3,4,2", "a,0,2,0 a,2,4,1", *options)
    assert f"F1        {f1}" in done.out
    assert words in done.out.splitlines()[-1]
    assert "nan" not in done.out


def test_built_in_aliases_match_but_never_merge_phases(run):
    assert json.loads(run("a,0,9,CalotTriangleDissection", "a,0,9,Calot", "--json").out)["accuracy"] == 100
    apart = run("a,0,8,ClippingCutting", "a,0,4,Clipping a,4,8,ClippingCutting", "--json")
    assert json.loads(apart.out)["accuracy"] == 50


def test_names_that_may_mean_the_same_are_pointed_out(run):
    assert "Only the labels have 'Closure', and only the results 'Closing'" in run("a,0,9,Closing", "a,0,9,Closure").err


def test_no_video_in_common_is_an_error(run):
    done = run("a,0,9,x", "b,0,9,x")
    assert done.status == 2
    assert "results.csv: no video in common" in done.err


def test_frame_numbers_need_no_rate_if_both_sides_count_the_same_frames(cli, tmp_path):
    def write(folder, phases, step):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "op.txt").write_text("".join(f"{step * at}\t{phase}\n" for at, phase in enumerate(phases)))
        return tmp_path / folder

    truth = write("truth", "00001111", 25)
    scores = json.loads(cli("score", write("same", "00001122", 25), "--labels", truth, "--json").out)
    assert (scores["accuracy"], scores["segments"]["boundary_error"]) == (75, None)
    assert "no frame rate" in cli("score", write("by-second", "00001122", 1), "--labels", truth).err
    assert cli("score", tmp_path / "by-second", "--labels", truth).status == 2


def test_a_second_source_of_labels_is_not_passed_over(run):
    done = run("a,0,9,x", "a,0,9,x", "--labels", "more.csv")
    assert done.status == 2 and "more than once" in done.err


def test_names_print_as_text(run):
    assert "[red]a" in run("[red]a,0,9,x", "[red]a,0,9,x").out


@pytest.mark.parametrize("options", [{"fps": 0}, {"fps": float("nan")}, {"absent": "some"}])
def test_bad_options_are_refused(options):
    with pytest.raises(AlfSurgError, match="must be"):
        score(timeline((0, 5)), timeline((0, 5)), **options)


def test_the_matlab_script_does_not_forgive_an_early_change():
    scores = score(timeline((0, 25), (1, 35)), timeline((0, 30), (1, 30)))
    found = scores.relaxed["intended"].accuracy.mean, scores.relaxed["matlab"].accuracy.mean, scores.accuracy
    assert found == pytest.approx((100, 91.67, 91.67), abs=0.01)


@pytest.mark.parametrize("fps", [None, 25])
def test_the_relaxed_window_is_ten_seconds_at_any_rate(fps):
    scores = score(timeline((0, 400), (1, 200)), timeline((0, 300), (1, 300)), fps=fps)
    assert [relaxed.accuracy.mean for relaxed in scores.relaxed.values()] == pytest.approx([85, 85])


def test_a_missing_prediction_is_not_forgiven_as_the_phase_before():
    late = Timeline("op", (Segment(5, 20, CHOLEC80[0]),))
    with pytest.warns(UserWarning, match="no prediction"):
        assert score(late, timeline((0, 20))).relaxed["intended"].accuracy.mean == 75


def test_tmrnets_predictions_get_the_reference_scores(real_data, tmp_path):
    folder = real_data / "predictions/tmrnet"
    reference = json.loads((folder / "recomputed_metrics.json").read_text())
    for number in range(49, 81):
        (tmp_path / f"video{number}-phase.txt").symlink_to(folder / f"phase/video{number}-phase.txt")
    options = {"procedure": "cholecystectomy", "label_options": LabelOptions(rate=25, first_id=0)}
    for results, name in ((tmp_path, "strict_49_80"), (folder / "phase", "strict_41_80")):
        scores = score(results, folder / "gt-phase", **options)
        assert reference[name] == pytest.approx(
            {
                "frames": sum(map(sum, scores.confusion)),
                "acc_video_mean": scores.accuracy,
                "acc_video_std_ddof1": scores.over_videos["accuracy"].std,
                "acc_pooled": scores.pooled.accuracy,
                "f1_pooled_macro": scores.pooled.f1,
                "f1_video_macro_sklearn_default": scores.f1,
                "precision_video_macro_sklearn_default": scores.precision,
                "recall_video_macro_sklearn_default": scores.recall,
                "jaccard_video_macro_sklearn_default": scores.jaccard,
                "f1_video_macro_gt_phases_only": scores.f1_by_rule["true"],
                "f1_video_macro_all7_zero": scores.f1_by_rule["all"],
            },
            abs=0.001,
        )
    assert (scores.segments.true_segments, scores.segments.predicted_segments) == (275, 2298)
    for rule, name in (("matlab", "relaxed_matlab_behaviour"), ("intended", "relaxed_as_intended")):
        for metric, expected in reference[name].items():
            found = getattr(scores.relaxed[rule], "accuracy" if metric == "acc" else metric)
            assert [found.mean, found.std] == pytest.approx(expected, abs=0.001)
            assert found.mean <= 100
