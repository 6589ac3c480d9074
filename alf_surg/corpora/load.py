"""Loading a public corpus by name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.core.procedure import Procedure, name_key
from alf_surg.core.recording import Recording
from alf_surg.core.timeline import Timeline, clock
from alf_surg.corpora.autolaparo import AUTOLAPARO
from alf_surg.corpora.cholec80 import CHOLEC80
from alf_surg.corpora.corpus import Corpus
from alf_surg.corpora.inventory import Frames, Inventory
from alf_surg.corpora.layout import Layout, Splits
from alf_surg.corpora.multibypass140 import BERN, STRASBOURG, without_out_of_body
from alf_surg.corpora.pickles import pickled_splits
from alf_surg.labels.bind import bind
from alf_surg.labels.rows import Sheet, listed
from alf_surg.video.parts import video_recording
from alf_surg.video.stills import frames_recording

LAYOUTS = {"cholec80": CHOLEC80, "bernbypass70": BERN, "strasbypass70": STRASBOURG, "autolaparo": AUTOLAPARO}
NATIVE_RATE = 25
"""Of all these corpora. Frames are extracted once a second and numbered by the second, or numbered at this rate."""
LEAST_COVERED = 0.7
"""Labels that end before this share of their video may be another video's."""

Media = Literal["auto", "videos", "frames", "none"]


def load_corpus(
    name: str,
    root: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    split: str | None = None,
    phases: Literal["all", "paper"] | Sequence[str] = "all",
    media: Media = "auto",
    out_of_body: bool = True,
) -> Corpus:
    """Read a corpus where it lies. Nothing is copied or written.

    Args:
        name: One of `LAYOUTS`.
        root: The folder that holds the videos or frames, at any depth.
        labels: The folder that holds the label files, if that is not `root`.
        split: An official division, such as `40/40` or `fold2`. The default is the layout's first.
        phases: Which to keep. The time of the others becomes unlabelled.
        media: `auto` takes an operation's video, or else its frames. `none` loads the labels alone.
        out_of_body: Whether MultiBypass140's time outside the patient keeps its phase, as in its benchmark.
    """
    layout = find_layout(name)
    if media not in get_args(Media) or (isinstance(phases, str) and phases not in ("all", "paper")):
        raise AlfSurgError(
            f"`media` is one of {', '.join(get_args(Media))}; `phases` is all, paper or a list of names."
        )
    split = _split_name(layout, split)
    inventory = _inventory(Path(root), layout)
    label_inventory = inventory if labels is None else _inventory(Path(labels), layout)
    official = {**layout.splits[split], **pickled_splits(label_inventory.files, layout.center, split)}

    sheets = {name: without_out_of_body(own, out_of_body) for name, own in _sheets(layout, label_inventory).items()}
    recordings = {} if media == "none" else _recordings(layout, inventory, sheets, media)
    procedure = Procedure.load(layout.procedure)
    timelines = _timelines(sheets, recordings, procedure)
    splits, missing = _present(inventory.root, official, timelines)
    split += f" with {missing} operations missing" if missing else ""
    corpus = Corpus(layout.title, split, procedure, splits, timelines, recordings)
    kept = {"all": (), "paper": layout.paper_phases}[phases] if isinstance(phases, str) else tuple(phases)
    return corpus.keep(kept) if kept else corpus


def find_layout(name: str) -> Layout:
    if (layout := LAYOUTS.get(name_key(name))) is None:
        raise AlfSurgError(f"{name!r} is not a known corpus. Choose from {', '.join(LAYOUTS)}.")
    return layout


def _split_name(layout: Layout, split: str | None) -> str:
    wanted = name_key(str(next(iter(layout.splits)) if split is None else split).replace("-", "/"))
    if (found := next((each for each in layout.splits if each in (wanted, f"fold{wanted}")), None)) is None:
        raise AlfSurgError(f"{layout.title} has no split {split!r}. Choose from {', '.join(layout.splits)}.")
    return found


def _inventory(root: Path, layout: Layout) -> Inventory:
    if not root.exists():
        raise AlfSurgError(f"{root}: no such folder. Give the one that holds {layout.title}. {layout.source}")
    return Inventory.of(root)


def _sheets(layout: Layout, inventory: Inventory) -> dict[str, Sheet]:
    if not (files := dict(sorted(inventory.label_files(layout).items()))):
        raise inventory.lacks(
            "label files", layout, f"If they lie elsewhere, give that folder as `labels`. {layout.source}"
        )
    sheets = dict(zip(map(layout.name.format, files), layout.read(list(files.values())), strict=True))
    if empty := [sheet for sheet in sheets.values() if not sheet.rows]:
        raise AlfSurgError(f"{empty[0]}: holds no labelled rows. Download it again.")
    return {
        name: replace(sheet, rows=[row._replace(video=name) for row in sheet.rows]) for name, sheet in sheets.items()
    }


def _recordings(
    layout: Layout, inventory: Inventory, sheets: Mapping[str, Sheet], media: Media
) -> dict[str, Recording]:
    """The recordings that have labels."""
    videos = {} if media == "frames" else inventory.videos(layout)
    frames = {} if media == "videos" else inventory.frames(layout, skip=videos)
    if stale := [layout.name.format(number) for number in sorted({*videos, *frames}) if number > layout.operations]:
        warn(
            f"{inventory.root}: {layout.title} ends at {layout.name.format(layout.operations)}, yet here is "
            f"{listed(stale)}. In so old a download the lower numbers may be other operations too. Download it again."
        )
    recordings = {}
    for number in sorted({*videos, *frames}):
        if (name := layout.name.format(number)) in sheets:
            length = max(row.end for row in sheets[name].rows)
            recordings[name] = (
                video_recording([videos[number]], name) if number in videos else _stills(frames[number], name, length)
            )
    if not recordings:
        raise inventory.lacks(
            "videos or frames", layout, f'To load the labels alone, use media="none". {layout.source}'
        )
    return recordings


def _stills(frames: Frames, name: str, labeled_seconds: float) -> Recording:
    """Numbers count seconds or native frames, from 0 or from 1. The two rates are too far apart to be mistaken."""
    rate = NATIVE_RATE if max(frames.files) > 5 * labeled_seconds else 1
    return frames_recording(frames.path, rate, frames=frames.files, first=min(1, *frames.files), name=name)


def _timelines(
    sheets: Mapping[str, Sheet], recordings: Mapping[str, Recording], procedure: Procedure
) -> dict[str, Timeline]:
    """Hold each operation's labels against its recording. Every mismatch is told, not just the first."""
    chosen = [sheet for name, sheet in sheets.items() if name in recordings or not recordings]
    cases = bind(chosen, list(recordings.values()) or None, procedure).cases
    for case in cases:
        for note in case.notes:
            warn(note)
        if case.recording and (end := case.timeline.end) < LEAST_COVERED * case.recording.duration:
            warn(f"{case.sheets[0]}: ends at {clock(end)} of {clock(case.recording.duration)}. Is it this video's?")
    if errors := [error for case in cases for error in case.errors]:
        raise AlfSurgError("\n".join(errors))
    return {case.name: case.timeline for case in cases}


def _present(root: Path, official: Splits, timelines: Mapping[str, Timeline]) -> tuple[Splits, int]:
    """The splits without the operations that a part download lacks, and how many those are."""
    missing = [name for names in official.values() for name in names if name not in timelines]
    if missing:
        warn(f"{root}: lacks the labels or the video of {listed(missing)}. Scores are not those of the official split.")
    splits = {split: tuple(name for name in names if name in timelines) for split, names in official.items()}
    return {split: names for split, names in splits.items() if names}, len(missing)
