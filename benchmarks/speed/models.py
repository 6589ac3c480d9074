"""Frames a second in each precision against the stock processor and fp32, and the cosine between the two.

python benchmarks/speed/models.py facebook/dinov2-small google/siglip-base-patch16-224 --video OPERATION.mp4
python benchmarks/speed/models.py --device cuda --frames 640    a random SigLIP on synthetic video; no download

Our rate is that of `fit`'s default features, so it includes merging the patch tokens.
"""

import argparse
import tempfile
import time
from collections.abc import Callable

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
    print(f"{backbone}\n{'stock':6}{peer:8.1f} frames/s")
    on_cpu = ["fp32", *["bf16"] * has_bf16(), "int8", "int7"]
    for precision in on_cpu if device == "cpu" else ["fp32", "bf16", "fp16"]:
        try:
            embedder = Embedder(backbone, precision=precision, device=device)
        except AlfSurgError as error:
            print(f"{precision:6}{error}")
            continue
        cosines = torch.cosine_similarity(embedder.embed_pictures(pictures), exact)
        embedder = embedder.using(embedder.backbone.patch_features)
        ours, _ = rate(embedder.embed_pictures, pictures)
        line = f"{precision:6}{ours:8.1f} frames/s {ours / peer:5.1f}x  cosine {cosines.mean():.4f}"
        from_file = "" if device == "cpu" else f"  from the file {rate_from_file(embedder, recording, times):.0f}"
        print(f"{line}, lowest {cosines.min():.4f}{from_file}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backbones", nargs="*")
    parser.add_argument("--video")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--frames", type=int, default=48)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        recording = find_recording(arguments.video or render_sample(scratch).unseen)
        for backbone in arguments.backbones or [str(save_untrained(f"{scratch}/backbone", "base"))]:
            compare(backbone, recording, arguments.device, arguments.frames)


if __name__ == "__main__":
    main()
