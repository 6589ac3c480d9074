"""The polyp data sets of FPRL's downstream tasks as `datasets`, each with a `train` and a `test` split.

Rows hold paths, so nothing is copied. `published=True` gives the paper's splits, where those differ.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

from datasets import ClassLabel, Dataset, DatasetDict, Features, List, Value
from defusedxml import ElementTree

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats import read_grids
from alf_surg.labels.options import LabelOptions

Folder = str | os.PathLike[str]
Row = dict[str, Any]

# CVC-ClinicDB's sequences, as first frame: length.
CVC_TRAIN = {
    26: 25, 51: 17, 68: 11, 79: 25, 104: 23, 127: 25, 178: 22, 200: 6, 206: 22, 228: 25,
    253: 25, 343: 21, 364: 20, 429: 19, 448: 19, 467: 12, 479: 25, 529: 18, 572: 20, 592: 21,
}  # fmt: skip
CVC_PUBLISHED_TEST = {1: 25, 51: 17, 68: 11, 178: 22, 200: 6, 253: 25, 318: 25, 343: 21, 429: 19}
"""Seven of the nine are also trained on."""
CVC_TEST = {1: 25, 152: 26, 278: 40, 318: 25, 384: 45, 504: 25, 547: 25}
"""Every frame that is not trained on."""
SUFFIXES = (".jpg", ".png", ".tif", ".jpeg", ".tiff", ".bmp", ".webp")
KUMC_CLASSES = ("adenomatous", "hyperplastic")
CORNERS = ("xmin", "ymin", "xmax", "ymax")
TEXT = Value("string")
MASKED = Features(name=TEXT, images=List(TEXT), masks=List(TEXT))


def load_polyp_diag(root: Folder) -> DatasetDict:
    """PolypDiag: `videos/`, and `splits/train.txt` and `val.txt` with lines of `path,label`. `val` is the test."""
    folder, splits = _folder_with(root, "splits/train.txt"), {}
    for split, file in {"train": "train.txt", "test": "val.txt"}.items():
        with _expecting(folder / "splits" / file, "lines of `path,label`") as path:
            lines = [line.strip().rsplit(",", 1) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
            splits[split] = [
                {"name": name, "video": _existing(folder / "videos" / name), "label": str(int(label))}
                for name, label in lines
            ]
    labels = sorted({row["label"] for rows in splits.values() for row in rows}, key=int)
    return _datasets(root, splits, Features(name=TEXT, video=TEXT, label=ClassLabel(names=labels)))


def load_cvc(root: Folder, *, published: bool = False) -> DatasetDict:
    """CVC-ClinicDB, the paper's "CVC-12k": `Original/N.tif` and `Ground Truth/N.tif`. A row is a sequence."""
    folder = _folder_with(root, "Ground Truth")
    splits = {
        split: [
            _masked(str(first), folder / "Original", folder / "Ground Truth", [str(first + n) for n in range(length)])
            for first, length in sequences.items()
        ]
        for split, sequences in {"train": CVC_TRAIN, "test": CVC_PUBLISHED_TEST if published else CVC_TEST}.items()
    }
    return _datasets(root, splits, MASKED, may_overlap=published)


def load_kumc(root: Folder, *, published: bool = False) -> DatasetDict:
    """KUMC: `ImageSets/*.txt`, with pictures and VOC boxes. The test is `test2019` or, as published, `val2019`."""
    folder, splits = _folder_with(root, "ImageSets/train.txt"), {}
    for split, part in {"train": "train", "test": "val" if published else "test"}.items():
        with _expecting(folder / "ImageSets" / f"{part}.txt", "lines of `video 0 frame frames`") as path:
            lines = filter(None, map(str.split, path.read_text("utf-8-sig").splitlines()))
            frames = [(Path(video).name, frame) for video, _, frame, _ in lines]
        splits[split] = [_voc(folder / f"{part}2019", video, frame) for video, frame in frames]
    return _datasets(root, splits, _boxed(KUMC_CLASSES))


def load_mask_folder(root: Folder) -> DatasetDict:
    """`images/` and `masks/` with the same names, and `splits.csv` or `boxes.csv` with the columns `image,split`."""
    folder = Path(root)
    listing = folder / ("splits.csv" if (folder / "splits.csv").exists() else "boxes.csv")
    splits = {
        split: [_masked(name, folder / "images", folder / "masks", [name]) for name in images]
        for split, images in _listed(listing).items()
    }
    return _datasets(root, splits, MASKED)


def load_box_folder(root: Folder) -> DatasetDict:
    """`images/`, and `boxes.csv` with `image,split,xmin,ymin,xmax,ymax` in pixels and, optionally, `label`."""
    listing = Path(root, "boxes.csv")
    splits: dict[str, list[Row]] = {}
    with _expecting(listing, f"the columns {', '.join(CORNERS)}, as numbers with each min below its max"):
        for split, images in _listed(listing).items():
            for name, lines in images.items():
                found = [line for line in lines if line["xmin"]]  # empty corners list a picture without objects
                boxes = [_box([line[corner] for corner in CORNERS]) for line in found]
                labels = [line.get("label") or "polyp" for line in found]
                image = _picture(Path(root, "images"), name)
                splits.setdefault(split, []).append({"name": name, "image": image, "boxes": boxes, "labels": labels})
    classes = sorted({label for rows in splits.values() for row in rows for label in row["labels"]})
    return _datasets(root, splits, _boxed(classes))


def _box(corners: Sequence[str]) -> list[float]:
    left, top, right, bottom = box = [float(corner.replace(",", ".")) for corner in corners]
    if not (left <= right and top <= bottom):
        raise ValueError(box)
    return box


def _boxed(classes: Sequence[str]) -> Features:
    labels = List(ClassLabel(names=[*classes]))
    return Features(name=TEXT, image=TEXT, boxes=List(List(Value("float32"))), labels=labels)


def _masked(name: str, images: Path, masks: Path, frames: Sequence[str]) -> Row:
    return {
        "name": name,
        "images": [_picture(images, frame) for frame in frames],
        "masks": [_picture(masks, frame) for frame in frames],
    }


def _voc(folder: Path, video: str, frame: str) -> Row:
    path = folder / "Annotation" / video / f"{frame}.xml"
    with _expecting(path, f"VOC boxes of {' or '.join(KUMC_CLASSES)}"):
        objects = ElementTree.fromstring(path.read_bytes()).findall("object")
        return {
            "name": f"{folder.name}/{video}/{frame}",
            "image": _existing(folder / "Image" / video / f"{frame}.jpg"),
            "boxes": [_box([found.findtext(f"bndbox/{corner}", "") for corner in CORNERS]) for found in objects],
            "labels": [KUMC_CLASSES.index(found.findtext("name", "").strip().lower()) for found in objects],
        }


def _listed(listing: Path) -> dict[str, dict[str, list[dict[str, str]]]]:
    """A table's lines by split and picture."""
    splits: dict[str, dict[str, list[dict[str, str]]]] = {"train": {}, "test": {}}
    with _expecting(listing, "the columns image and split, where split is train or test"):
        titles, *rows = filter(any, read_grids(listing, LabelOptions())[0].rows)
        for row in rows:
            line = {title.strip().lower(): cell.strip() for title, cell in zip_longest(titles, row, fillvalue="")}
            splits[line["split"].lower()].setdefault(line["image"], []).append(line)
    return splits


def _datasets(
    root: Folder, splits: Mapping[str, list[Row]], features: Features, may_overlap: bool = False
) -> DatasetDict:
    if not (splits.get("train") and splits.get("test")):
        raise AlfSurgError(f"{root}: needs samples both to train on and to test on.")
    trained, tested = ({_source(row) for row in splits[split]} for split in ("train", "test"))
    if (leaked := trained & tested) and not may_overlap:
        raise AlfSurgError(f"{min(leaked)}: is listed both for training and for testing.")
    return DatasetDict({split: Dataset.from_list(rows, features) for split, rows in splits.items()})


def _source(row: Row) -> str:
    return row.get("video") or row.get("image") or row["images"][0]


def _folder_with(root: Folder, marker: str) -> Path:
    """The data set's own folder, which may lie up to two levels inside the one given."""
    for depth in range(3):
        if found := sorted(Path(root).glob("*/" * depth + marker)):
            return found[0].parents[marker.count("/")]
    raise AlfSurgError(f"{root}: holds no {marker}.")


def _picture(folder: Path, name: str) -> str:
    """By its name, with or without a suffix."""
    candidates = (folder / f"{name}{suffix}" for suffix in ("", *SUFFIXES, *map(str.upper, SUFFIXES)))
    return _existing(next(filter(Path.is_file, candidates), folder / name))


def _existing(path: Path) -> str:
    if not path.is_file():
        raise AlfSurgError(f"{path}: is listed, but there is no such file.")
    return str(path)


@contextmanager
def _expecting(path: Path, expected: str) -> Iterator[Path]:
    try:
        yield path
    except OSError as error:
        raise AlfSurgError(f"{path}: could not be read: {error.strerror}. It should hold {expected}.") from None
    except (ValueError, KeyError, SyntaxError):
        raise AlfSurgError(f"{path}: should hold {expected}.") from None
