"""One site shares a fitted adapter, and another uses it."""

import os
import shutil
from dataclasses import replace

import pytest
from huggingface_hub import HfApi

from alf_surg import AlfSurgForPhaseRecognition, Procedure, Timeline, fit, recognize
from alf_surg.api.adapters import rank_adapters
from alf_surg.hub.listing import list_adapters
from alf_surg.labels.read import read_labels
from alf_surg.labels.write import to_csv

pytestmark = pytest.mark.filterwarnings("ignore::alf_surg.core.errors.AlfSurgWarning")


def round_trip(adapter, sample, repo_id):
    """Push, push something else over it, and pull the first at its revision."""
    model = AlfSurgForPhaseRecognition.from_pretrained(adapter)
    model.push_to_hub(repo_id)
    first = HfApi().model_info(repo_id)
    model.config.site = "Later"
    model.push_to_hub(repo_id)
    pulled = AlfSurgForPhaseRecognition.from_pretrained(f"{repo_id}@{first.sha}")
    assert first.private
    assert (pulled.config.site, AlfSurgForPhaseRecognition.from_pretrained(repo_id).config.site) == ("", "Later")
    assert recognize(pulled, sample.unseen) == recognize(adapter, sample.unseen)
    return first.sha


def test_push_list_pull_and_predict(hub, cli, adapter, sample, tmp_path):
    commit = round_trip(adapter, sample, "org/site")
    assert [(listing.id, listing.procedure) for listing in list_adapters()] == [("org/site", "synthetic")]
    assert cli("adapters").out.splitlines()[1].split()[:4] == ["org/site", "synthetic", "local", "later"]
    hub.stop()
    assert cli("predict", f"org/site@{commit}", sample.unseen, "--out", tmp_path).status == 0
    assert (tmp_path / "operation4.csv").read_text() == to_csv(recognize(adapter, sample.unseen))


def test_shards_go_up_as_a_pull_request_and_come_back_whole(hub, adapter, sample):
    model = AlfSurgForPhaseRecognition.from_pretrained(adapter)
    assert model.push_to_hub("org/site", create_pr=True, max_shard_size=500).endswith("/discussions/1")
    repo = hub.repos["org/site"]
    commit, files = list(repo.commits.items())[-1]
    assert not repo.files and sum(name.endswith(".safetensors") for name in files) > 1
    assert recognize(f"org/site@{commit}", sample.unseen) == recognize(model, sample.unseen)


def test_predict_takes_a_zip_of_an_adapter(cli, adapter, sample, tmp_path):
    archive = shutil.make_archive(tmp_path / "adapter", "zip", adapter)
    assert cli("predict", archive, sample.unseen, "--out", tmp_path / "out").status == 0
    assert (tmp_path / "out/operation4.csv").read_text() == to_csv(recognize(adapter, sample.unseen))


@pytest.mark.skipif("ALF_SURG_HUB_TEST" not in os.environ, reason="ALF_SURG_HUB_TEST names no user to push as")
def test_against_the_real_hub(adapter, sample):
    repo_id = f"{os.environ['ALF_SURG_HUB_TEST']}/alf-surg-test-{os.urandom(4).hex()}"
    try:
        round_trip(adapter, sample, repo_id)
        assert repo_id in [listing.id for listing in list_adapters("synthetic")]
    finally:
        HfApi().delete_repo(repo_id, missing_ok=True)


def test_no_name_or_path_is_uploaded(hub, cli, sample, tiny_backbone, tmp_path):
    (ward := tmp_path / "ward-nine").mkdir()
    shutil.copy(sample.videos / "operation1.mp4", ward / "jane-doe-1961.mp4")
    (labels := ward / "dr-roe.csv").write_text(sample.labels.read_text().replace("operation1", "jane-doe-1961"))
    procedure = shutil.copy(sample.procedure, ward / "roe-protocol.yaml")
    fit(ward, labels, procedure=procedure, backbone=tiny_backbone, out=ward / "doe-adapter")

    status, out, err = cli("push", ward / "doe-adapter", "org/site")
    assert (status, "privately" in out, "averaged over only 1 operation" in err) == (0, True, True)
    sent = b"".join(request.path.encode() + request.body for request in hub.requests)
    sent += b"".join(hub.repos["org/site"].files.values())
    assert b"Dissection" in sent
    names = ("jane-doe", "ward-nine", "dr-roe", "roe-protocol", "doe-adapter", str(tmp_path.parent))
    assert [name for name in (*names, tiny_backbone.name) if name.encode() in sent] == []


def test_adapters_are_ranked_on_the_users_labels(hub, cli, adapter, sample, tiny_backbone, stand_in, tmp_path):
    names = Procedure.load(sample.procedure).names
    shifted = dict(zip(names, (*names[1:], names[0]), strict=True))
    wrong = {
        video: Timeline(video, tuple(replace(row, phase=shifted[row.phase]) for row in timeline))
        for video, timeline in read_labels(sample.labels).items()
    }
    fit(sample.videos, wrong, backbone=tiny_backbone, out=tmp_path / "wrong")
    hub.add("org/a-wrong", tmp_path / "wrong")
    hub.add("org/b-broken", stand_in())
    hub.add("org/c-right", adapter)
    (ours := tmp_path / "ours.csv").write_text(sample.truth.read_text().lower())

    status, out, _ = cli("adapters", sample.unseen, "--labels", ours)
    right, wrong, broken = (line.split() for line in out.splitlines()[1:])
    assert (status, right[0], wrong[0], broken[:2]) == (0, "org/c-right", "org/a-wrong", ["org/b-broken", "-"])
    assert float(right[1]) > 70 > 30 > float(wrong[1])

    ours.write_text(sample.truth.read_text().replace("Rinsing", "Suturing"))
    (lacking,) = rank_adapters([adapter], sample.unseen, ours)
    assert (lacking.note, lacking.f1 < float(right[1]) - 15) == ("Lacks Suturing.", True)


def test_ranking_says_when_an_adapter_takes_two_labeled_phases_for_one(adapter, sample, tmp_path):
    model = AlfSurgForPhaseRecognition.from_pretrained(adapter)
    model.config.procedure["phases"][0]["aliases"] = ["Entry"]
    model.save_pretrained(tmp_path / "site")
    (ours := tmp_path / "ours.csv").write_text("start,end,phase\n0,8,Entry\n8,20,Exposure\n30,60,Dissection\n")
    assert rank_adapters([tmp_path / "site"], sample.unseen, ours)[0].note == "Merges Entry and Exposure."


def test_fit_starts_from_a_shared_adapter(hub, cli, adapter, sample, tmp_path):
    hub.add("org/site", adapter)
    (ours := tmp_path / "ours.csv").write_text("video,start,end,phase\noperation4,2,18,Exposure\n")
    assert cli("fit", sample.unseen, "--labels", ours, "--from", "org/site", "--out", tmp_path / "ours").status == 0
    assert AlfSurgForPhaseRecognition.from_pretrained(tmp_path / "ours").config.operations == [4, 3, 3, 3, 3]


def test_recordings_called_index_and_durations_keep_their_results(cli, adapter, sample, tmp_path):
    for name, video in zip(("index", "durations"), sorted(sample.videos.iterdir()), strict=False):
        shutil.copy(video, tmp_path / f"{name}.mp4")
    assert cli("predict", adapter, *tmp_path.glob("*.mp4"), "--out", out := tmp_path / "out").status == 0
    assert "<h1>index</h1>" in (out / "index.html").read_text()
    assert "<h1>2 recordings</h1>" in (out / "index-2.html").read_text()
    assert set(read_labels(out)) == {"index", "durations"}
