"""The grid: its scores, its records, resuming, several processes, and mistakes."""

import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from alf_surg.api.evaluate import evaluate
from alf_surg.evaluation import runner
from alf_surg.evaluation.benchmark import open_benchmark
from alf_surg.evaluation.evaluator import Evaluator, load_outcome
from alf_surg.evaluation.experiments import Experiment
from alf_surg.evaluation.markup import Table, tabulate, to_latex, to_markdown
from alf_surg.labels.read import read_labels


@pytest.fixture
def words(operations, tiny_backbone):
    grid = (
        "--method",
        "zero-shot",
        "--method",
        "tip-adapter",
        "--method",
        "untrained",
        "--shots",
        1,
        "--support-sets",
        2,
    )
    return ["evaluate", operations, "--backbone", tiny_backbone, *grid]


@pytest.fixture
def quick(operations, tiny_backbone, tmp_path):
    def run(folder=operations, **changes):
        grid = {"methods": ["tip-adapter"], "backbones": [tiny_backbone], "shots": [1], "support_sets": 2} | changes
        return evaluate(folder, tmp_path / "out", **grid)["results"].results

    return run


@pytest.fixture
def copy(operations, tmp_path):
    return shutil.copytree(operations, tmp_path / "copy")


def test_scores_are_means_over_videos_and_then_over_support_sets(quick, operations, tmp_path):
    (result,) = quick(chunks=[1])
    truth, by_seed = read_labels(operations / "labels.csv"), defaultdict(list)
    for run in result.record["runs"]:
        (video,) = run["split"]["test"]
        pair = truth[video], load_outcome(tmp_path / "out" / run["file"]).timeline(video)
        frames = [[each.phase for each in timeline for _ in range(round(each.duration))] for timeline in pair]
        by_seed[run["seed"]].append(100 * f1_score(*frames, average="macro"))
    means = np.mean(list(by_seed.values()), axis=1)
    assert (result.f1.mean, result.f1.std) == pytest.approx((means.mean(), means.std(ddof=1)))
    assert result.f1.std > 0


def test_a_contrast_is_the_paired_difference_with_students_interval(operations, tiny_backbone, tmp_path):
    def scores(name, f1):
        return replace(result, condition=result.condition._replace(name=name), f1_by_set=f1)

    grid = {"methods": ["untrained"], "backbones": [tiny_backbone], "shots": [1], "support_sets": 2, "folds": 1}
    (result,) = evaluate(operations, tmp_path, **grid)["results"].results
    assert np.mean(result.f1_by_set) == result.f1.mean
    experiment = Experiment("", (), shots=(1,), contrasts=(("gate1", "paper"), ("gate2", "paper")))
    _, table = tabulate(experiment, [scores("paper", [10, 50, 90]), scores("gate1", [11, 52, 93])])
    assert [(row[0], row[-1]) for row in table.rows] == [("gate1", "+2.0 (-0.5 to +4.5)")]  # 4.303 / sqrt(3) each way


def test_a_result_records_what_it_was_measured_with(quick, tmp_path):
    quick(chunks=[4])
    (result,) = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert result["weights"]["revision"].startswith("sha256:")
    assert (result["preprocessing"]["crop"], result["future_frames"]) == ([64, 64], "no")
    assert "tune on" in result["labels"]
    assert "truth or prediction" in result["rule"]
    assert result["prompts"]["phases"][0]["atoms"]
    assert result["runs"][0]["split"] == {
        "name": "without video01",
        "train": ["video02", "video03"],
        "test": ["video01"],
    }
    assert result["runs"][0]["shots"][0] == ["video02", 3, 7, "Preparation"]


def test_only_missing_damaged_or_changed_runs_are_made_again(quick, copy, tmp_path, monkeypatch):
    made, fit_and_predict = [], Evaluator.fit_and_predict

    def interrupted_once(evaluator, run):
        made.append(run)
        if len(made) == 3:
            raise KeyboardInterrupt
        return fit_and_predict(evaluator, run)

    monkeypatch.setattr(runner, "_workers", lambda: 0)
    monkeypatch.setattr(Evaluator, "fit_and_predict", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        quick(copy)
    (first,) = quick(copy)
    assert len(made) == 3 + 4

    next((tmp_path / "out/runs").iterdir()).write_text('{"predic')
    assert quick(copy)[0].f1 == first.f1
    assert len(made) == 3 + 4 + 1

    (copy / "shots.csv").write_text(
        (copy / "shots.csv").read_text().replace("video01,1,0,video02,1,", "video01,1,0,video02,2,")
    )
    quick(copy)
    assert len(made) == 3 + 4 + 1 + 2  # that set is one run's support, and another's validation


@pytest.mark.skipif(sys.platform != "linux" or torch.accelerator.is_available(), reason="no workers are forked here")
def test_workers_give_the_results_of_one_process_even_with_an_empty_cache(quick, tmp_path, monkeypatch):
    def runs(workers):
        monkeypatch.setattr(runner, "_workers", lambda: workers)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        return quick(methods=["tip-adapter-f"], folds=1)[0].record["runs"]

    def in_an_empty_cache(evaluator, run):
        monkeypatch.setattr("alf_surg.embedding.cache.Entry.read", lambda _: iter(()))
        return fit_and_predict(evaluator, run)._replace(cpu_seconds=os.getpid())

    alone, fit_and_predict = runs(0), Evaluator.fit_and_predict
    monkeypatch.setattr(Evaluator, "fit_and_predict", in_an_empty_cache)
    shared = runs(2)
    assert [run["videos"] for run in shared] == [run["videos"] for run in alone]
    assert len({run["cpu_seconds"] for run in shared} - {os.getpid()}) == 2


def test_a_pools_process_may_have_no_children_and_starts_no_workers(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert runner._workers() == 0


def test_two_processes_give_the_results_of_one(cli, words, tmp_path):
    assert cli(*words, "--folds", 1, "--out", tmp_path / "one").status == 0
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # What `accelerate launch` sets. Each has a folder of its own, as on two machines.
    world = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "OMP_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "alf_surg", *map(str, words), "--folds", "1", "--out", tmp_path / str(rank)],
            env={**os.environ, **world, "RANK": str(rank), "LOCAL_RANK": str(rank)},
        )
        for rank in range(2)
    ]
    assert [process.wait(300) for process in processes] == [0, 0]
    assert (tmp_path / "0/results.md").read_text() == (tmp_path / "one/results.md").read_text()
    assert [len(list((tmp_path / name / "runs").iterdir())) for name in ("one", "0", "1")] == [5, 5, 2]


def test_without_a_shots_file_shots_are_drawn(quick, copy):
    (copy / "shots.csv").unlink()
    (result,) = quick(copy, shots=[2])
    assert [len(run["shots"]) for run in result.record["runs"]] == [14] * 6


def test_chunks_longer_than_the_fixed_shots_are_left_out(quick):
    with pytest.warns(UserWarning, match="too short for chunks of 16"):
        assert [result.condition.chunk_frames for result in quick(chunks=[8, 16])] == [8]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("video01,1,0,video01,1,9,Preparation", "not among the training operations"),
        ("video01,1,0,video02,1,9,ClippingCutting", "does not label that time"),
        ("video01,one,0,video02,1,9,Preparation", "is not a row of"),
        ("video01,1", "is not a row of"),
    ],
)
def test_a_wrong_shot_is_refused(cli, copy, tmp_path, row, cause):
    with (copy / "shots.csv").open("a") as file:
        file.write(row)
    done = cli("evaluate", copy, "--out", tmp_path / "out")
    assert done.status == 2
    assert "shots.csv, line 44" in done.err
    assert cause in done.err


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--method", "magic"], "no such method"),
        (["--preset", "table9"], "no such preset"),
        (["--chunk", 0], "at least 1"),
        (["--shots", 5], "no set of 5 shots"),
        (["nowhere"], "no such folder"),
    ],
)
def test_a_mistake_is_named_before_any_run(cli, words, tmp_path, more, cause):
    done = cli(*words, *more, "--out", tmp_path / "out")
    assert (done.status, (tmp_path / "out").exists()) == (2, False)
    assert cause in done.err


def test_someone_elses_results_are_not_replaced(cli, words, tmp_path):
    (tmp_path / "results.md").write_text("mine")
    assert (cli(*words, "--out", tmp_path).status, (tmp_path / "results.md").read_text()) == (2, "mine")


def test_names_stay_text_in_tables():
    tables = [Table("50% of a_b", ["Method"], [["<b>x|y\\z & [w]"]])]
    assert r"| &lt;b&gt;x\|y\\z &amp; \[w\] |" in to_markdown(tables)
    assert r"50\% of a\_b" in to_latex(tables)
    assert r"y\textbackslash{}z \& " in to_latex(tables)


def test_the_benchmark_data_is_four_folds_at_a_frame_in_four_seconds(real_data):
    benchmark = open_benchmark(real_data / "operations")
    assert (len(benchmark.folds), benchmark.fps, benchmark.folds[0].procedure.name) == (4, 0.25, "cholecystectomy")
    assert len(benchmark.support(benchmark.folds[0], 8, 8, 2)) == 56
