"""Damage small label files at random and read them. Anything but a message or a sound timeline is a fault.

python benchmarks/fuzz_labels.py [RUNS] [SEED]
"""

import io
import json
import math
import random
import re
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import openpyxl

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.core.procedure import Procedure
from alf_surg.core.recording import Part, Recording
from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import read_labels
from alf_surg.labels.write import EXPORTS, export, to_csv

RESULT = Timeline("op", (Segment(0, 21, "Prep", 0.9), Segment(21, 70.5, "Calot")), unfamiliar=True)
RECORDINGS = [Recording(name, (Part(Path(f"{name}.mp4"), 72, 25),), name) for name in ("op", "next")]
TEXTS = {
    "clock.csv": "Title\n\nFile;Start (mm:ss);End;Label\nop.mp4;0:00;0:21,5;Prep\n;0:21,5;1 min 10 s;Calot\n",
    "starts.csv": "video,time,phase\nop,0,Prep\nop,0:00:21,Calot\nop,70.5,End\n",
    "frames.csv": "video,start_frame,duration,phase,fps\nop,0,500,Prep,25\nop,500,900,Calot,25\n",
    "pictures.csv": "path,label\nop_0.png,1\nop_1.png,1\nop_2.png,1\nop_3.png,2\n",
    "moments.csv": "video,moment,phase\nop,3,Prep\nop,50,Idle\nnext,9,Calot\n",
    "parts.csv": "start_part,start,stop_part,stop,task,offset\n1,0,1,20,Prep,0\n1,20,1,50,-1,0\n",
    "cuts.csv": "0,21.5,Prep\n30,70,Calot\n",
    "chapters.txt": "Title\n0:00 Prep\n0:21 - Calot\n",
    "playlist.csv": "Source,Media duration (s),Behavior,Behavior type,Start (s),Stop (s)\n"
    "player #1:op.mp4;next.mp4,72;72,Prep,STATE,60,99\n",
    "pictures.xml": '<annotations><meta><task><mode>annotation</mode></task></meta><image id="0" name="op_0.png">'
    '<tag label="Prep"/></image><image id="1" name="op_900.png"><tag label="Calot"/></image></annotations>',
    "op-phase.txt": "0\tPrep\n500\tPrep\n1000\tCalot\n1500\tCalot\n",
    "events.tsv": "Time offset (s)\t0\nTime\tMedia file path\tSubject\tBehavior\tStatus\n"
    "1.5\top.mp4\t\tPrep\tSTART\n9\top.mp4\t\tPrep\tSTOP\n",
    "states.csv": "Observation id,Media file,Total length,Behavior,Behavior type,Start (s),Stop (s)\n"
    "o,op.mp4,144,Prep,STATE,1,80\no,next.mp4,144,Calot,STATE,80,99\n",
    "op.mp4.json": '{"phases": [{"start": 0, "end": 9000, "label_name": "Prep"}], "steps": []}',
    "short.json": '[{"video": "file:///v/op.mp4", '
    '"p": [{"ranges": [{"start": 1, "end": 9}], "timelinelabels": ["Prep"]}]}]',
    "project.boris": json.dumps(
        {
            "behaviors_conf": {"0": {"code": "Prep", "type": "State event"}},
            "observations": {"o": {"file": {"1": ["op.mp4"]}, "events": [[1, "", "Prep", ""], [9.5, "", "Prep", ""]]}},
        }
    ),
    "tags.xml": '<annotations><image id="0"><tag label="Prep"/></image>'
    '<image id="9"><tag label="Calot"/></image></annotations>',
    "tracks.xml": "<annotations><meta><task><frame_filter>step=2</frame_filter></task><source>op.mp4</source></meta>"
    '<track id="0" label="Prep"><box frame="2" outside="0"/><box frame="8" outside="1"/></track></annotations>',
}
ODD = [
    "",
    "0",
    "-1",
    "1e999",
    "1e99",
    "NaN",
    "null",
    "true",
    "[]",
    "{}",
    '""',
    '"x"',
    "9" * 400,
    "1,234",
    "12:30",
    "end",
]
ODD += ["²", "\0", "\n", "\r", '"', ",", "<", "&#0;", '"\\ud800"', "/", "//[", "a1", "ts1", "0.0000001", "1:00:00:00"]
OPTIONS = [{}, {}, {"rate": 25}, {"rate": 1, "first_id": 1}, {"unit": "mm:ss"}, {"unit": "frames"}, {"tier": "phase"}]


def samples() -> dict[str, bytes]:
    book = openpyxl.Workbook()
    for row in [("video", "start", "end", "phase"), ("op", 0, 21.5, "Prep"), ("op", 21.5, 70, "Calot")]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(workbook := io.BytesIO())
    texts = TEXTS | {f"result{suffix}": export(RESULT, name, RECORDINGS[0]) for name, suffix in EXPORTS.items()}
    return {name: text.encode() for name, text in texts.items()} | {"book.xlsx": workbook.getvalue()}


def damage(data: bytes, chance: random.Random) -> bytes:
    """Replace a word, or cut, repeat or overwrite some bytes. A workbook is mostly damaged inside its zip."""
    if zipfile.is_zipfile(io.BytesIO(data)) and chance.random() < 0.8:
        return _damage_sheet(data, chance)
    at, length = chance.randrange(len(data) + 1), chance.randint(1, 30)
    words = list(re.finditer(chance.choice([rb"[\w.:]+", rb"[\d.:]+", rb'"[^"]*"|\[[^][]*\]']), data))
    if words and chance.random() < 0.65:
        word = chance.choice(words)
        other = chance.choice(ODD).encode() if chance.random() < 0.7 else chance.choice(words)[0]
        return data[: word.start()] + other + data[word.end() :]
    head, tail = data[:at], data[at + length :]
    return chance.choice(
        [head, head + tail, data[: at + length] + data[at:], head + chance.randbytes(2) + data[at + 2 :]]
    )


def _damage_sheet(data: bytes, chance: random.Random) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, damage(source.read(name), chance) if "sheets/" in name else source.read(name))
    return result.getvalue()


def fuzz(folder: Path, runs: int, seed: int) -> Counter[str]:
    """Count the outcomes. A fault raises, and its file stays in `folder`."""
    chance, files, outcomes = random.Random(seed), samples(), Counter[str]()
    procedure = Procedure.load("cholecystectomy")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", AlfSurgWarning)
        for _ in range(runs):
            name, data = chance.choice(list(files.items()))
            for _ in range(1 if name.endswith(".xlsx") else chance.randint(1, 3)):
                data = damage(data, chance)
            (path := folder / name).write_bytes(data)
            context = chance.choice([None, RECORDINGS]), chance.choice([None, procedure])
            try:
                timelines = read_labels(path, *context, LabelOptions(**chance.choice(OPTIONS)))
            except AlfSurgError:
                outcomes["refused"] += 1
                continue
            to_csv(timelines).encode()
            assert all(map(_is_sound, timelines.values())), f"{path} was read as {timelines}"
            outcomes["read"] += 1
    return outcomes


def _is_sound(timeline: Timeline) -> bool:
    lasting = all(0 <= each.start < each.end < math.inf and each.phase for each in timeline)
    shares = all(each.confidence is None or 0 <= each.confidence <= 1 for each in timeline)
    lasting &= all(0 <= each.start < each.end < math.inf for each in timeline.excluded)
    return lasting and shares and all(before.end <= after.start for before, after in pairwise(timeline))


if __name__ == "__main__":
    runs, seed = map(int, [*sys.argv[1:], *("50000", "1")[len(sys.argv) - 1 :]])
    print(f"Files are written to {(folder := tempfile.mkdtemp())}")
    print(dict(fuzz(Path(folder), runs, seed)))
