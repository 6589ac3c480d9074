"""How the time and the peak memory of `alf-surg embed` grow from 72 minutes to 12 hours of 25 fps video.

    python benchmarks/speed/lengths.py

The pictures and the model are tiny, so that whatever grows with length stands out. The embeddings have the default
backbone's 768 numbers.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from transformers import CLIPConfig, CLIPImageProcessorPil, CLIPModel

from alf_surg.models.quiet import quietly
from alf_surg.video.write import write_video

DIM = 768
# Run from a small parent, since a child's peak counts what it was forked from.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


def save_backbone(folder: Path) -> None:
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    with quietly():
        config = CLIPConfig(text_config=tower, vision_config=tower | {"image_size": 32}, projection_dim=DIM)
        CLIPModel(config).save_pretrained(folder)
        CLIPImageProcessorPil(size=32, crop_size=32).save_pretrained(folder)


def repeat(minute: Path, target: Path, minutes: int) -> None:
    """Copy a minute's packets again and again, which is far quicker than encoding hours."""
    with av.open(minute) as source, av.open(target, "w") as file:
        stream = file.add_stream_from_template(source.streams.video[0])
        tick = source.streams.video[0].time_base
        packets = [(bytes(one), one.pts, one.dts, one.is_keyframe) for one in source.demux() if one.size]
        for offset in range(0, int(minutes * 60 / tick), int(60 / tick)):
            for content, shown, decoded, is_key in packets:
                packet = av.Packet(content)
                packet.pts, packet.dts, packet.is_keyframe = shown + offset, decoded + offset, is_key
                packet.stream, packet.time_base = stream, tick
                file.mux(packet)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        backbone, minute, video = (Path(scratch, name) for name in ("backbone", "minute.mp4", "long.mp4"))
        save_backbone(backbone)
        write_video(minute, (np.full((48, 64, 3), 40 + number % 170, np.uint8) for number in range(1500)), 25)
        environment = os.environ | {"ALF_SURG_CACHE": scratch, "ALF_SURG_HOME": scratch}
        for minutes in (1, 72, 720):
            repeat(minute, video, minutes)
            command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "alf_surg", "embed", video]
            seconds, peak = map(
                float, subprocess.check_output([*command, "--backbone", backbone], env=environment).split()
            )
            vectors = minutes * 60 * DIM * 4 / 1e6
            print(f"{minutes:4} min {seconds:6.1f} core-seconds  peak {peak:4.0f} MB  embeddings {vectors:4.0f} MB")


if __name__ == "__main__":
    main()
