"""Whole commands from a cold cache, against the peer, on 20-minute 25 fps recordings made from a real operation.

    ALF_SURG_DATA=... python benchmarks/speed/commands.py WORK_FOLDER                     about half an hour
    ALF_SURG_DATA=... python benchmarks/speed/commands.py WORK_FOLDER --peer-minutes 4    about eight minutes

The recordings and the adapter are made in the folder on the first run, which takes some minutes more.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import av
from long_recording import FORMATS, KEY_FRAME_INTERVAL, OPERATION_SECONDS, RATE, make_recording
from safetensors.numpy import load_file

from alf_surg.core.pin import DEFAULT_BACKBONE, TEXT_BACKBONE

OPERATION = "video04"
ALF_SURG = (sys.executable, "-m", "alf_surg")
PEER = (sys.executable, Path(__file__).with_name("peer.py"))
HELD_TO_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
MACHINES = {"native": {}, "avx2": HELD_TO_AVX2}

Environment = Mapping[str, str]


def timed(environment: Environment, *command: object) -> float:
    """Seconds from start to exit."""
    start = time.perf_counter()
    subprocess.run([*map(str, command)], env={**os.environ, **environment}, check=True, capture_output=True)
    return time.perf_counter() - start


def first_seconds(video: Path, seconds: float, folder: Path) -> Path:
    """A copy of the start, with the same packets."""
    with av.open(video) as source, av.open(path := folder / f"{seconds}s.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for _, packet in takewhile(lambda pair: pair[0] < seconds * RATE, enumerate(source.demux(video=0))):
            packet.stream = stream
            target.mux(packet)
    return path


def time_peer(video: Path, backbone: str, environment: Environment, seconds: int, scratch: Path) -> float:
    """On the whole recording, or from its time for two shorter lengths, so that its start-up counts only once."""

    def on(cut: Path) -> float:
        return timed(environment, *PEER, cut, backbone, scratch / "peer.npy")

    if seconds >= OPERATION_SECONDS:
        return on(video)
    brief = KEY_FRAME_INTERVAL // RATE
    longer, shorter = (on(first_seconds(video, length, scratch)) for length in (seconds, brief))
    return shorter + (longer - shorter) * (OPERATION_SECONDS - brief) / (seconds - brief)


def race(video: Path, adapter: Path, environment: Environment, peer_seconds: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def predict(recording: Path, cache: str) -> float:
            words = "predict", adapter, recording, "--out", tempfile.mkdtemp(dir=scratch)
            return timed({**environment, "ALF_SURG_CACHE": str(scratch / cache)}, *ALF_SURG, *words)

        predict(first_seconds(video, 2, scratch), "warm-up")  # the kernels are compiled once for each kind of processor
        cold, cached = predict(video, "cache"), predict(video, "cache")
        frames = sum(len(load_file(shard)["start"]) for shard in scratch.glob("cache/*/frames/**/*.safetensors"))
        peers = [time_peer(video, one, environment, peer_seconds, scratch) for one in (TEXT_BACKBONE, DEFAULT_BACKBONE)]
    return [f"{cold:.1f} s", *(f"{peer:.0f} s, {peer / cold:.1f}x" for peer in peers), str(frames), f"{cached:.1f} s"]


def decoding_cost(video: Path) -> str:
    """The bit rate, and how fast one core decodes the first half minute."""
    with av.open(video) as file:
        file.streams.video[0].codec_context.thread_count = 1
        start = time.process_time()
        frames = sum(1 for _ in zip(range(750), file.decode(video=0), strict=False))
        return f"{file.bit_rate / 1e6:.2f} Mb/s, {frames / (time.process_time() - start):.0f} frames/s on one core"


def fit_adapter(operations: Path, adapter: Path) -> None:
    """With default settings, on eight shots a phase from the three other operations."""
    header, *rows = (line.split(",", 3) for line in (operations / "shots.csv").read_text().splitlines())
    labels = adapter.with_suffix(".csv")
    labels.write_text("\n".join(row[3] for row in (header, *rows) if row is header or row[:3] == [OPERATION, "8", "0"]))
    others = [video for video in sorted(operations.glob("*.mp4")) if video.stem != OPERATION]
    options = "--labels", labels, "--procedure", "cholecystectomy", "--out", adapter
    subprocess.run([*ALF_SURG, "fit", *others, *options], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--machines", nargs="+", choices=MACHINES, default=MACHINES)
    parser.add_argument("--peer-minutes", type=int, default=20, help="time the peer on this much, and scale it to 20")
    arguments = parser.parse_args()
    data, adapter = Path(os.environ["ALF_SURG_DATA"]), arguments.folder / "adapter"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if not adapter.exists():
        fit_adapter(data / "operations", adapter)
    videos = {size: arguments.folder / f"{size}-20min.mp4" for size in arguments.sizes}
    for size, video in videos.items():
        if not video.exists():
            make_recording(data / "operations" / f"{OPERATION}.mp4", video, FORMATS[size])
    for video in (*sorted((data / "clips").glob("*.mp4")), *videos.values()):
        print(f"{video.name}: {decoding_cost(video)}")
    print("| Size | Instructions | `predict` | The peer | The peer on our backbone | Frames embedded | Cached |")
    for machine in arguments.machines:
        for size, video in videos.items():
            cells = race(video, adapter, MACHINES[machine], 60 * arguments.peer_minutes)
            print("|", " | ".join([size, machine, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
