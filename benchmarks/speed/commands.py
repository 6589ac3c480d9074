"""Whole commands from a cold cache, against the peer, on long 25 fps recordings made from a real operation.

    ALF_SURG_DATA=... python benchmarks/speed/commands.py WORK_FOLDER

The recordings and the adapter are made in the folder on the first run, which takes some minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
from long_recording import FORMATS, make_recording

from alf_surg.core.pin import DEFAULT_BACKBONE

OPERATION = "video04"
RESNET = "microsoft/resnet-50"
ALF_SURG = (sys.executable, "-m", "alf_surg")
PEER = (sys.executable, Path(__file__).with_name("peer.py"))


def timed(*command: object) -> float:
    """Seconds from start to exit, with an empty embedding cache."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        subprocess.run(
            [*map(str, command)], env=os.environ | {"ALF_SURG_CACHE": cache}, check=True, capture_output=True
        )
        return time.perf_counter() - start


def decoding_cost(video: Path) -> str:
    """The bit rate, and how fast one core decodes the first minute."""
    with av.open(video) as file:
        file.streams.video[0].thread_count = 1
        start = time.process_time()
        frames = sum(1 for _ in zip(range(1500), file.decode(video=0), strict=False))
        return f"{file.bit_rate / 1e6:.2f} Mb/s, {frames / (time.process_time() - start):.0f} frames/s on one core"


def fit_adapter(operations: Path, adapter: Path) -> None:
    """With default settings, on eight shots a phase from the three other operations."""
    header, *rows = (line.split(",", 3) for line in (operations / "shots.csv").read_text().splitlines())
    labels = adapter.with_suffix(".csv")
    labels.write_text("\n".join(row[3] for row in (header, *rows) if row is header or row[:3] == [OPERATION, "8", "0"]))
    others = [video for video in sorted(operations.glob("*.mp4")) if video.stem != OPERATION]
    options = "--labels", labels, "--procedure", "cholecystectomy", "--out", adapter
    subprocess.run([*ALF_SURG, "fit", *others, *options], check=True)


def race(video: Path, adapter: Path) -> None:
    for backbone in (DEFAULT_BACKBONE, RESNET):
        with tempfile.TemporaryDirectory() as out:
            ours = {"embed": ("embed", video, "--backbone", backbone)}
            if backbone == DEFAULT_BACKBONE:
                ours["predict"] = ("predict", adapter, video, "--out", out)
            peer = timed(*PEER, video, backbone, Path(out, "peer.npy"))
            for name, words in ours.items():
                seconds = timed(*ALF_SURG, *words)
                print(f"  {name:8}{backbone:32}peer {peer:6.1f} s  ours {seconds:5.1f} s  {peer / seconds:4.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=int, nargs=2, default=(20, 20), help="at 480p and at 1080p; 20 at most")
    arguments = parser.parse_args()
    data, adapter = Path(os.environ["ALF_SURG_DATA"]), arguments.folder / "adapter"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if not adapter.exists():
        fit_adapter(data / "operations", adapter)
    for clip in sorted((data / "clips").glob("*.mp4")):
        print(f"real clip {clip.name}: {decoding_cost(clip)}")
    for (name, size), minutes in zip(FORMATS.items(), arguments.minutes, strict=True):
        video = arguments.folder / f"{name}-{minutes}min.mp4"
        if not video.exists():
            make_recording(data / "operations" / f"{OPERATION}.mp4", video, size, 60 * minutes)
        print(f"{video.name}: {decoding_cost(video)}")
        race(video, adapter)


if __name__ == "__main__":
    main()
