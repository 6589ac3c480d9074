"""Lag and memory of `alf-surg live`, on a clip that is served over and over on loopback at its own pace.

python benchmarks/live.py ADAPTER CLIP [--minutes 60]
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import av
import numpy as np


def send(clip: str, connection: socket.socket, start: float, seconds: float) -> None:
    options = {"flush_packets": "1"}
    with connection, connection.makefile("wb", 0) as wire, av.open(wire, "w", "mpegts", options) as out:
        stream, ticks = None, 0
        while time.monotonic() - start < seconds:
            with av.open(clip) as file:
                video = file.streams.video[0]
                stream = stream or out.add_stream_from_template(video)
                for packet in (packet for packet in file.demux(video) if packet.size):
                    packet.stream, packet.pts, packet.dts = stream, packet.pts + ticks, packet.dts + ticks
                    time.sleep(max(0, start + packet.dts * video.time_base - time.monotonic()))
                    out.mux(packet)
                ticks += video.duration


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapter")
    parser.add_argument("clip")
    parser.add_argument("--minutes", type=float, default=60)
    arguments = parser.parse_args()
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as study:
        words = arguments.adapter, f"tcp://127.0.0.1:{listener.getsockname()[1]}", "--json", "--wait", "0"
        command = sys.executable, "-m", "alf_surg", "live", *words, "--out", study
        with subprocess.Popen(command, stdout=subprocess.PIPE) as live:
            connection, start = listener.accept()[0], time.monotonic()
            threading.Thread(target=send, args=(arguments.clip, connection, start, 60 * arguments.minutes)).start()
            rows = [(time.monotonic() - start - json.loads(line)["time"], megabytes(live.pid)) for line in live.stdout]
    lag, memory = np.array(rows).T
    print(f"{len(rows)} moments; lag: median {np.median(lag):.2f} s, most {lag.max():.2f} s")
    print("memory at each tenth, MB:", *(round(tenth.max()) for tenth in np.array_split(memory, 10)))


if __name__ == "__main__":
    main()
