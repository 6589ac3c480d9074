"""Frames a second in each precision against the stock processor and fp32, and the cosine between the two.

python benchmarks/speed/models.py                          a random SigLIP B/16 on synthetic video; no download
python benchmarks/speed/models.py --device cuda --frames 640
python benchmarks/speed/models.py --backbone microsoft/resnet-50 --video OPERATION.mp4
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from peer import BATCH, StockModel

from alf_surg.backbones.untrained import save_untrained
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.recording import Recording
from alf_surg.embedding.embedder import Embedder
from alf_surg.embedding.fast.processor import has_bf16
from alf_surg.video.crop import crop_margins
from alf_surg.video.find import find_recording
from alf_surg.video.frames import frames_at
from alf_surg.video.sample import render_sample


def rate(embed: Callable[[list[np.ndarray]], torch.Tensor], pictures: list[np.ndarray]) -> tuple[float, torch.Tensor]:
    embed(pictures[:BATCH])
    start = time.perf_counter()
    vectors = embed(pictures)
    return len(pictures) / (time.perf_counter() - start), vectors


def rate_from_file(embedder: Embedder, recording: Recording, times: np.ndarray) -> float:
    """With decoding and the cache, to show whether the decoders keep the device busy."""
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        embedder.with_cache(cache).embed(recording, times)
        return len(times) / (time.perf_counter() - start)


def compare(backbone: str, recording: Recording, device: str, frames: int) -> None:
    times = np.linspace(0, recording.duration, frames, endpoint=False)
    pictures = [picture for _, picture in frames_at(recording, times)]
    stock = StockModel(backbone, device)
    cropped = [crop_margins(picture).copy() for picture in pictures]
    peer, exact = rate(lambda some: stock.embed(iter(some)), cropped)
    print(f"{'stock':6}{peer:8.1f} frames/s")
    on_cpu = ["fp32", *["bf16"] * has_bf16(), "int8"]
    for precision in on_cpu if device == "cpu" else ["fp32", "bf16", "fp16"]:
        try:
            embedder = Embedder(backbone, precision=precision, device=device)
        except AlfSurgError as error:
            print(f"{precision:6}{error}")
            continue
        ours, vectors = rate(embedder.embed_pictures, pictures)
        cosines = torch.cosine_similarity(vectors, exact)
        line = f"{precision:6}{ours:8.1f} frames/s {ours / peer:5.1f}x  cosine {cosines.mean():.4f}"
        from_file = partial(rate_from_file, embedder, recording, np.unique(times))
        print(f"{line}, lowest {cosines.min():.4f}" + ("" if device == "cpu" else f"  from the file {from_file():.0f}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backbone")
    parser.add_argument("--video")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--frames", type=int, default=48)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        backbone = arguments.backbone or str(save_untrained(Path(scratch, "backbone"), "base"))
        recording = find_recording(arguments.video or render_sample(scratch).unseen)
        compare(backbone, recording, arguments.device, arguments.frames)


if __name__ == "__main__":
    main()
