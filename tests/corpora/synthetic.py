"""Small synthetic corpora in the public corpora's layouts. A frame's colour tells its phase."""

import colorsys
import json

import numpy as np
from PIL import Image

from alf_surg.core.procedure import Procedure
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.corpora.load import find_layout
from alf_surg.video.write import write_video
from tests.video.clips import REPEATABLE


def write_corpus(name, root, *, train=2, validation=0, test=1, seconds=8, media="videos"):
    """Write the first operations of each default split, with every phase lasting `seconds` or one more.

    `media` is "videos" (at 1 fps, to stay small) or "frames". Returns the true timelines by operation.
    """
    layout = find_layout(name)
    phases = Procedure.load(layout.procedure).names
    splits = next(iter(layout.splits.values()))
    names = [*splits["train"][:train], *splits["validation"][:validation], *splits["test"][:test]]
    truth = {}
    for seed, operation in enumerate(names):
        chance = np.random.default_rng([seed, *name.encode()])
        lengths = seconds + chance.integers(0, 2, len(phases))
        edges = [0, *np.cumsum(lengths).tolist()]
        truth[operation] = Timeline(operation, tuple(map(Segment, edges, edges[1:], phases)))
        pictures = [_picture(index / len(phases), chance) for index in np.repeat(range(len(phases)), lengths)]
        WRITERS[layout.procedure](root, layout, truth[operation], phases)
        _write_media(root, layout, operation, pictures, media)
    return truth


def _picture(hue, chance):
    color = 255 * np.array(colorsys.hsv_to_rgb(hue, 0.6, 0.8))
    grain = chance.normal(0, 12, (6, 8, 3)).repeat(8, axis=0).repeat(8, axis=1)
    return (color + grain).clip(0, 255).astype(np.uint8)


def _write_media(root, layout, operation, pictures, media):
    home = root / "datasets/MultiBypass140" / layout.title if layout.center else root
    if media == "videos":
        write_video(home / "videos" / f"{operation}.mp4", pictures, 1, REPEATABLE)
        return
    (folder := home / "frames" / operation).mkdir(parents=True)
    pattern = "{}_{:08}.jpg" if layout.center else "{}_{:06}.png"
    for number, picture in enumerate(pictures, start=1):
        Image.fromarray(picture).save(folder / pattern.format(operation, number))


def _save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _cholec80(root, layout, timeline, phases):
    rows = [each.phase for each in timeline for _ in range(25 * each.duration)] + [phases[-1]]
    text = "Frame\tPhase\n" + "".join(f"{frame}\t{phase}\n" for frame, phase in enumerate(rows))
    _save(root / "phase_annotations" / f"{timeline.video}-phase.txt", text)


def _multibypass140(root, layout, timeline, phases):
    def item(start, end, name, number):
        return {"start": 1000 * start, "end": 1000 * end, "label_name": name, "label_id": number}

    items = [item(each.start, each.end, each.phase, number) for number, each in enumerate(timeline)]
    items.insert(1, item(1, 3, "out_of_body", 12))
    path = root / "labels" / layout.center / "labels_by70" / f"{timeline.video}.mp4.json"
    _save(path, json.dumps({"phases": items, "steps": []}))


def _autolaparo(root, layout, timeline, phases):
    ids = timeline.indices_at(range(timeline.end), phases) + 1
    text = "Frame\tPhase\n" + "".join(f"{frame:04}\t{phase}\n" for frame, phase in enumerate(ids, start=1))
    _save(root / "labels" / f"label_{timeline.video}.txt", text)


WRITERS = {"cholecystectomy": _cholec80, "gastric-bypass": _multibypass140, "hysterectomy": _autolaparo}
