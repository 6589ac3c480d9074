"""`alf-surg finetune` on each published layout."""

import csv
import json
import shutil

import pytest
import torch
from PIL import Image

from alf_surg import EndoMambaForDetection, EndoMambaModel, finetune
from alf_surg.data.polyps import load_box_folder, load_cvc, load_kumc
from alf_surg.embedding.embedder import Embedder
from alf_surg.labels.read import read_labels
from alf_surg.models.fprl.configuration import EndoMambaConfig
from tests.corpora.synthetic import write_corpus
from tests.fprl import layouts


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    config = EndoMambaConfig(image_size=24, patch_size=4, hidden_size=24, num_hidden_layers=2, num_spatial_layers=1)
    EndoMambaModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    return layouts.write_folder(tmp_path_factory.mktemp("stills"))


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_classification_learns_and_predicts(cli, encoder, tmp_path):
    data, out = layouts.write_polyp_diag(tmp_path / "data"), tmp_path / "out"
    assert finetune("classification", data, out, encoder=encoder, steps=20, learning_rate=0.01).scores["f1"] == 100
    assert cli("finetune", "classification", data / "PolypDiag/videos", "--model", out, "--out", tmp_path).status == 0
    assert [row["label"] for row in table(tmp_path / "classes.csv")] == ["0", "1"] * 4


def test_phases_are_learnt_from_cholec80_and_give_timelines(cli, encoder, tmp_path):
    truth = write_corpus("cholec80", tmp_path / "data", train=1, seconds=4)
    options = [
        "--encoder",
        encoder,
        "--out",
        tmp_path / "out",
        "--steps",
        40,
        "--input-size",
        4,
        "--learning-rate",
        0.01,
    ]
    printed = dict(line.split()[:2] for line in cli("finetune", "phases", tmp_path / "data", *options).out.splitlines())
    [(name, result)] = read_labels(tmp_path / "out/test/sound").items()
    assert name == "video49" and result.end == pytest.approx(truth[name].end)
    found, wanted = (one.indices_at(range(truth[name].end), truth[name].phases) for one in (result, truth[name]))
    assert float(printed["accuracy"]) == pytest.approx(100 * (found == wanted).mean(), abs=0.05)
    assert float(printed["accuracy"]) > 70  # chance is 14
    video = next((tmp_path / "data").rglob("video49.mp4"))
    assert cli("finetune", "phases", video, "--model", tmp_path / "out", "--out", tmp_path / "new").status == 0
    assert table(tmp_path / "new/video49.csv") == table(tmp_path / "out/test/sound/video49.csv")


def test_segmentation_learns_and_predicts(cli, encoder, stills, tmp_path):
    assert finetune("segmentation", stills, tmp_path, encoder=encoder, steps=40, learning_rate=0.02).scores["dice"] > 80
    words = "finetune", "segmentation", stills / "images", "--model", tmp_path, "--out", tmp_path / "new"
    assert cli(*words).status == 0
    assert Image.open(tmp_path / "new/47.png") == Image.open(tmp_path / "test/sound/47.png")
    assert "exists already" in cli(*words).err
    assert Embedder(tmp_path).dim == 24


def test_an_interrupted_test_leaves_the_earlier_predictions(encoder, stills, tmp_path):
    def interrupt(task, done, total):
        if task == "Testing":
            raise KeyboardInterrupt

    finetune("segmentation", stills, tmp_path, encoder=encoder, steps=1)
    for picture in (earlier := list((tmp_path / "test/sound").iterdir())):
        picture.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        finetune("segmentation", stills, tmp_path, encoder=encoder, steps=2, progress=interrupt)
    assert {picture.read_bytes() for picture in earlier} == {b"earlier"}


def test_detection_learns(encoder, stills, tmp_path):
    model, scores = finetune("detection", stills, tmp_path, encoder=encoder, steps=60, learning_rate=0.01)
    assert scores["map50"] > 80
    torch.testing.assert_close(EndoMambaForDetection.from_pretrained(tmp_path).state_dict(), model.cpu().state_dict())


def test_cvc_is_leak_free_unless_asked_and_takes_the_motion_probe(encoder, tmp_path):
    data = layouts.write_cvc(tmp_path / "data")
    for published, tested, leaked in ((False, 211, 0), (True, 171, 121)):
        train, test = (
            {path for row in rows for path in row["images"]} for rows in load_cvc(data, published=published).values()
        )
        assert (len(train), len(test), len(train & test)) == (401, tested, leaked)
    options = {"encoder": encoder, "steps": 10, "input_size": 12, "learning_rate": 0.03}
    scores = finetune("segmentation", data, tmp_path / "out", motion_probe=True, **options).scores
    assert len(scores) == 13 and scores["dice"] > 30 and scores["combined_80_drop"] != 0
    finetune("segmentation", data, tmp_path / "out", protocol="published", **options)
    assert len(list((tmp_path / "out/test/published").iterdir())) == 171


def test_kumc_under_both_protocols(cli, encoder, tmp_path):
    data = layouts.write_kumc(tmp_path / "data")
    assert list(load_kumc(data)["test"]["labels"]) == [[], [0], [1], [0]]
    words = "finetune", "detection", data, "--encoder", encoder, "--out", tmp_path / "out", "--steps", 2
    for protocol, part, extra in (("sound", "test2019", set()), ("published", "val2019", {"presence_f1"})):
        assert cli(*words, "--protocol", protocol).status == 0
        report = json.loads((tmp_path / f"out/test/{protocol}.json").read_text())
        assert set(report["scores"]) == {"f1", "map", "map50"} | extra
        assert {row["image"].split("/")[0] for row in table(tmp_path / f"out/test/{protocol}/boxes.csv")} == {part}


def test_the_test_split_has_no_say_in_the_weights(encoder, stills, tmp_path):
    shutil.copytree(stills, tmp_path / "data")
    for number in range(40, 48):
        shutil.copyfile(stills / "masks/00.png", tmp_path / f"data/masks/{number}.png")
    first, second = (
        finetune("segmentation", data, tmp_path / str(run), encoder=encoder, steps=3).model.state_dict()
        for run, data in enumerate([stills, tmp_path / "data"])
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize(("delimiter", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")])
def test_a_table_reads_the_same_as_a_spreadsheet_saves_it(stills, tmp_path, delimiter, encoding):
    (tmp_path / "images").symlink_to(stills / "images")
    saved = (stills / "boxes.csv").read_text("utf-8-sig").replace("split", "Split").replace(",", delimiter)
    (tmp_path / "boxes.csv").write_text(f"{saved}\n{delimiter * 5}", encoding, newline="\r\n")
    for split, rows in load_box_folder(stills).items():
        assert load_box_folder(tmp_path)[split].remove_columns("image")[:] == rows.remove_columns("image")[:]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("00,test,1,1,5,5", "both for training and for testing"),
        ("99,train,1,1,5,5", "99: is listed, but there is no such file"),
        ("01,train,1,one,5,5", "boxes.csv: should hold"),
        ("01,train,9,9,5,5", "boxes.csv: should hold"),
        ("01,holdout,1,1,5,5", "split is train or test"),
    ],
)
def test_a_bad_table_is_named(cli, stills, tmp_path, line, message):
    (tmp_path / "images").symlink_to(stills / "images")
    (tmp_path / "boxes.csv").write_text(f"{(stills / 'boxes.csv').read_text()}\n{line}")
    finished = cli("finetune", "detection", tmp_path, "--size", "tiny", "--out", tmp_path / "out", "--steps", 1)
    assert finished.status == 2 and message in finished.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tracking"], "no such task"),
        (["classification", "--size", "tiny"], "holds no splits/train.txt"),
        (["detection"], "either --encoder"),
        (["detection", "--size", "tiny", "--motion-probe"], "goes with segmentation"),
        (["detection", "--size", "tiny", "--input-size", 50], "multiple of"),
        (["detection", "--encoder", "nowhere"], "no such model folder"),
    ],
)
def test_mistakes_are_plain(cli, stills, tmp_path, words, message):
    finished = cli("finetune", words[0], stills, "--out", tmp_path, *words[1:])
    assert finished.status == 2 and message in finished.err
