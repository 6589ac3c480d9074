"""How time and peak memory grow from 72 minutes to 12 hours of synthetic 25 fps video, from an empty cache.

    python benchmarks/speed/lengths.py [--backbone ID]

The pictures and the model are tiny, so that whatever grows with length stands out. The features are as large as the
default backbone's. With a real backbone, only `predict` is run.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
import torch
import typer
from transformers import SiglipConfig, SiglipImageProcessorPil, SiglipModel

from alf_surg import Segment, Timeline, fit
from alf_surg.backbones.untrained import save_untrained
from alf_surg.pretrained import quietly
from alf_surg.video.scene import PHASES, Scene
from alf_surg.video.write import write_video

DIM, PATCHES = 384, 36
RATE = 25
SHOWN = PHASES[:4]
# Run from a small parent, since a child's peak counts what it was forked from.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def save_backbone(folder: Path) -> Path:
    """The tiny backbone, with one block and the default one's width and number of patch tokens."""
    config = SiglipConfig.from_pretrained(save_untrained(folder))
    config.vision_config.update({"hidden_size": DIM, "num_hidden_layers": 1, "image_size": 48, "patch_size": 8})
    config.text_config.update({"projection_size": DIM})
    torch.manual_seed(0)
    with quietly():
        SiglipModel(config).save_pretrained(folder)
        SiglipImageProcessorPil(size={"height": 48, "width": 48}).save_pretrained(folder)
    return folder


def join(minutes: Sequence[Path], target: Path) -> None:
    """Copy the packets of one-minute clips one after another, which is far quicker than encoding hours."""
    with av.open(minutes[0]) as first, av.open(target, "w") as file:
        stream, tick = file.add_stream_from_template(first.streams.video[0]), first.streams.video[0].time_base
        for number, minute in enumerate(minutes):
            with av.open(minute) as source:
                for packet in source.demux():
                    if packet.size:
                        packet.pts += (offset := int(number * 60 / tick))
                        packet.dts += offset
                        packet.stream = stream
                        file.mux(packet)


def render_minutes(folder: Path) -> list[Path]:
    """One for each phase."""
    scene = Scene(seed=0)
    for phase in SHOWN:
        pictures = (scene.picture(phase, time / 60, time)[::4, ::4].copy() for time in np.arange(60 * RATE) / RATE)
        write_video(folder / f"{phase}.mp4", pictures, RATE)
    return [folder / f"{phase}.mp4" for phase in SHOWN]


def measure(*words: object) -> list[float]:
    """Seconds, and the peak in megabytes."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "alf_surg", *map(str, words)]
        return [*map(float, subprocess.check_output(command, env=os.environ | {"ALF_SURG_CACHE": cache}).split())]


def main(backbone: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"ALF_SURG_CACHE": scratch, "ALF_SURG_HOME": scratch}
        video, adapter, results = (Path(scratch, name) for name in ("long.mp4", "site", "results"))
        model = backbone or save_backbone(Path(scratch, "backbone"))
        join(clips := render_minutes(Path(scratch)), video)
        stretches = tuple(Segment(60 * place + 10, 60 * place + 42, phase) for place, phase in enumerate(SHOWN))
        fit(video, {"long": Timeline("long", stretches)}, out=adapter, backbone=model)

        commands = {"predict": ["predict", adapter, video, "--out", results, "--overwrite"]}
        if not backbone:
            commands["predict --dense"] = [*commands["predict"], "--dense"]
            commands["embed"] = ["embed", video, "--backbone", model]
        for minutes in (72, 720):
            join([clip for clip in clips for _ in range(minutes // len(clips))], video)
            print(f"{minutes} min, whose embeddings at 1 fps take {minutes * 60 * DIM * (4 + PATCHES) / 1e6:.0f} MB")
            for name, words in commands.items():
                print("  {:16}{:6.1f} s  peak {:4.0f} MB".format(name, *measure(*words)), flush=True)


if __name__ == "__main__":
    typer.run(main)
