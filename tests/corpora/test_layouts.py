"""The corpora in each of their layouts, and the faults that people have met with them. All inputs are synthetic."""

import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.corpora.load import LAYOUTS, load_corpus
from alf_surg.corpora.site import load_site
from alf_surg.data.corpora import load_cholec80, load_site_folder, recordings_of
from alf_surg.labels.read import read_labels
from alf_surg.video.write import write_video
from tests.corpora.synthetic import write_corpus

pytestmark = pytest.mark.filterwarnings("ignore:.*lacks the labels or the video")
BERN_SPLITS = "labels/bern/labels_by70_splits/labels"


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def video(path, seconds, grey=99):
    write_video(path, np.full((5 * seconds, 32, 32, 3), grey, np.uint8), 5)


def bypass_labels(path, seconds):
    save(path, json.dumps({"phases": [{"start": 0, "end": 1000 * seconds, "label_name": "preparation"}]}))


@pytest.mark.parametrize("media", ["videos", "frames"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_corpus_loads_as_it_was_written(tmp_path, name, media):
    truth = write_corpus(name, tmp_path, train=1, validation=1, seconds=2, media=media)
    before = sorted(tmp_path.rglob("*"))
    with pytest.warns(AlfSurgWarning, match="not those of the official split"):
        corpus = load_corpus(name, tmp_path)
    assert corpus.timelines == truth
    assert [each.name for split in corpus.splits for each in corpus.recordings_of(split)] == list(truth)
    assert corpus.split.endswith(f"with {LAYOUTS[name].operations - 3} operations missing")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("cholec80/cholec80/frames/video01/video01_{:06}.png", [1, 2, 3, 4]),
        ("all/video01_{}.png", [1, 2, 3, 4]),
        ("frames/video01/{:05}.png", [0, 1, 2, 3]),
        ("cutMargin/1/{}.jpg", [0, 25, 50, 75]),
        ("frames/train/video01/{}.jpg", [0, 1, 2, 3]),
    ],
)
def test_pictures_once_a_second_meet_labels_at_25_fps(tmp_path, pattern, numbers):
    phases = ["Preparation"] * 50 + ["ClippingCutting"] * 51
    text = "Frame\tPhase\n" + "".join(f"{frame}\t{phase}\n" for frame, phase in enumerate(phases))
    save(tmp_path / "phase_annotations/video01-phase.txt", text)
    for path in (paths := [tmp_path / pattern.format(number) for number in numbers]):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(path)
    train = load_cholec80(tmp_path)["train"]
    assert train.features["phase"].int2str(list(train["phase"])) == ["Preparation"] * 2 + ["ClippingCutting"] * 2
    assert list(train["path"]) == [str(path) for path in paths]
    (own,) = recordings_of(train)
    assert read_labels(train, [own])[own.name].durations() == {"Preparation": 2, "ClippingCutting": 2}


def test_a_phase_file_saved_again_reads_as_the_released_one(tmp_path):
    write_corpus("cholec80", tmp_path, train=1, test=0, seconds=1)
    released = load_corpus("cholec80", tmp_path, media="none").timelines
    path = tmp_path / "phase_annotations/video01-phase.txt"
    path.write_text(path.read_text().replace("\t", ";"))
    assert load_corpus("cholec80", tmp_path, media="none").timelines == released


@pytest.mark.parametrize(
    ("split", "sizes", "first_test"),
    [("40/40", [40, 0, 40], "video41"), ("40-8-32", [40, 8, 32], "video49"), ("32/8/40", [32, 8, 40], "video41")],
)
def test_cholec80_splits_by_name(tmp_path, split, sizes, first_test):
    for number in range(1, 81):
        save(tmp_path / f"video{number:02}.csv", "path,label\n" + "".join(f"v_{n}.png,7\n" for n in range(3)))
    corpus = load_corpus("Cholec80", tmp_path, split=split, media="none")
    assert [len(corpus.labels_of(name)) for name in ("train", "validation", "test")] == sizes
    assert corpus.splits["test"][0] == first_test
    assert corpus.timelines["video01"].durations() == {"GallbladderRetraction": 3}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cholec80.tar.gz", "cholec80.tar.gz is an archive.*unpack it"),
        ("cholec80/video01.tfrecord", "TensorFlow records.*get the videos or the frames"),
        ("readme.md", "holds no label files.*video01-phase.txt.*camma.unistra.fr"),
    ],
)
def test_an_unusable_download_says_what_to_do(tmp_path, name, message):
    save(tmp_path / name, "x")
    with pytest.raises(AlfSurgError, match=message):
        load_corpus("cholec80", tmp_path)


def test_mistakes_in_the_request(tmp_path):
    with pytest.raises(AlfSurgError, match=r"no such folder.*github.com/CAMMA-public/MultiBypass140"):
        load_corpus("bernbypass70", tmp_path / "absent")
    with pytest.raises(AlfSurgError, match=r"no split 'fold5'. Choose from fold0"):
        load_corpus("bernbypass70", tmp_path, split="fold5")
    bypass_labels(tmp_path / "BBP01.mp4.json", 10)
    with pytest.raises(AlfSurgError, match=r'no videos or frames.*media="none"'):
        load_corpus("bernbypass70", tmp_path)


def test_labels_under_another_root_and_videos_behind_links(tmp_path):
    bypass_labels(tmp_path / "clone/BBP01.mp4.json", 10)
    video(tmp_path / "disk/multibypass01_corrected/videos/BBP01.mp4", 10)
    video(tmp_path / "disk/multibypass01/videos/BBP01.mp4", 3)
    (tmp_path / "root").mkdir()
    (tmp_path / "root/data").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/loop").symlink_to(tmp_path / "root")
    assert load_corpus("bernbypass70", tmp_path / "root", labels=tmp_path / "clone").recordings["BBP01"].duration == 10


def test_of_two_copies_the_one_named_as_unmended_is_not_preferred(tmp_path):
    for folder in ("uncorrected", "new"):
        bypass_labels(tmp_path / folder / "BBP01.mp4.json", 10)
    with pytest.raises(AlfSurgError, match="the same operation"):
        load_corpus("bernbypass70", tmp_path, media="none")


def test_labels_of_another_operation_and_a_stale_download_are_both_reported(tmp_path):
    bypass_labels(tmp_path / "SBP01.mp4.json", 16)
    video(tmp_path / "SBP01.mp4", 10)
    video(tmp_path / "SBP74.mp4", 10)
    with pytest.warns(AlfSurgWarning, match="SBP74"), pytest.raises(AlfSurgError, match=r"run to 16 s.*ends at 10 s"):
        load_corpus("strasbypass70", tmp_path)


def test_labels_far_shorter_than_their_video_are_reported(tmp_path):
    bypass_labels(tmp_path / "SBP01.mp4.json", 10)
    video(tmp_path / "SBP01.mp4", 16)
    with pytest.warns(AlfSurgWarning, match="ends at 0:10 of 0:16"):
        load_corpus("strasbypass70", tmp_path)


def test_own_split_pickles_win_and_adverse_event_ones_are_ignored(tmp_path):
    write_corpus("bernbypass70", tmp_path, seconds=1)
    save(tmp_path / BERN_SPLITS / "train/1fps_100_0.pickle", pickle.dumps({"BBP05": []}))
    save(tmp_path / BERN_SPLITS / "val/1fps_0.pickle", pickle.dumps({"BBP01": []}))
    save(tmp_path / BERN_SPLITS / "test/1fps_0_with_iae.pickle", pickle.dumps({"BBP05": []}))
    splits = load_corpus("bernbypass70", tmp_path).splits
    assert splits == {"train": ("BBP05",), "validation": ("BBP01",), "test": ("BBP02",)}
    save(tmp_path / BERN_SPLITS / "test/1fps_0.pickle", pickle.dumps({"BBP05": []}))
    with pytest.raises(AlfSurgError, match="train and test splits share operations: BBP05"):
        load_corpus("bernbypass70", tmp_path)


def test_a_pickle_that_names_code_is_refused(tmp_path):
    save(tmp_path / BERN_SPLITS / "val/1fps_0.pickle", pickle.dumps({"BBP01": print}))
    with pytest.raises(AlfSurgError, match=r"names code \(builtins.print\)"):
        load_corpus("bernbypass70", tmp_path)


@pytest.mark.parametrize(("name", "count"), [("bernbypass70", 8), ("strasbypass70", 10)])
def test_the_papers_phases_leave_the_rest_unlabeled(tmp_path, name, count):
    operation, truth = write_corpus(name, tmp_path, train=1, test=0, seconds=4).popitem()
    corpus = load_corpus(name, tmp_path, phases="paper")
    assert len(corpus.procedure.names) == count
    assert corpus.timelines[operation].segments == tuple(each for each in truth if each.phase in corpus.procedure.names)
    chosen = load_corpus(name, tmp_path, phases=["Preparation", "leak test"], out_of_body=False)
    assert chosen.procedure.names == ("preparation", "anastomosis_test")
    assert chosen.timelines[operation].indices_at(range(4), ["preparation"]).tolist() == [0, -1, -1, 0]


def test_autolaparo_ids_from_zero_or_one(tmp_path):
    def first_phase(ids):
        rows = "".join(f"{frame}\t{phase}\n" for frame, phase in enumerate(ids, start=1))
        save(tmp_path / "label_01.txt", "Frame\tPhase\n" + rows)
        return load_corpus("autolaparo", tmp_path, media="none").timelines["01"].segments[0].phase

    assert first_phase("111777") == "Preparation"
    assert first_phase("111000") == "Dividing Ligament and Peritoneum"
    with pytest.raises(AlfSurgError, match="0 to 6 or 1 to 7"):
        first_phase("111222")


def test_a_sites_folder_splits_by_subfolder_and_refuses_a_copy_in_both(tmp_path):
    video(tmp_path / "a.mp4", 3)
    video(tmp_path / "test/b.mp4", 3, grey=150)
    save(tmp_path / "labels.csv", "video,start,end,phase\na,1,2,Cut\na,2,3,Sew\nb,0,2,sew\n")
    data = load_site_folder(tmp_path)
    assert data["train"].features["phase"].names == ["Cut", "Sew"]
    assert data["train"][0] == {"video": "a", "second": 1, "phase": 0, "path": str(tmp_path / "a.mp4")}
    assert list(data["test"]["phase"]) == [1, 1]
    (own,) = recordings_of(data["train"])
    assert (own.name, own.parts[0].path) == ("a", tmp_path / "a.mp4")
    assert read_labels(data["train"].shuffle(seed=0), [own]) == load_site(tmp_path).labels_of("train")
    shutil.copy(tmp_path / "a.mp4", tmp_path / "test/b.mp4")
    with pytest.raises(AlfSurgError, match=r"share operations: a \(as b\)"):
        load_site_folder(tmp_path)
