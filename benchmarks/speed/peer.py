"""What the field's scripts do: OpenCV reads every frame, and one a second goes through the stock processor and fp32.

python benchmarks/speed/peer.py VIDEO BACKBONE OUT.npy
"""

import sys
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel

BATCH = 16


class StockModel:
    def __init__(self, backbone: str, device: str = "cpu") -> None:
        self.processor = AutoImageProcessor.from_pretrained(backbone)
        self.model = AutoModel.from_pretrained(backbone).to(device).eval()

    @torch.inference_mode()
    def __call__(self, pictures: list[np.ndarray]) -> torch.Tensor:
        inputs = self.processor(images=pictures, return_tensors="pt").to(self.model.device)
        return getattr(self.model, "get_image_features", self.model)(**inputs).pooler_output.flatten(1).cpu()

    def embed(self, pictures: Iterator[np.ndarray]) -> torch.Tensor:
        return torch.cat([self(batch) for batch in iter(lambda: list(islice(pictures, BATCH)), [])])


def one_a_second(video: str) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(video)
    step = round(capture.get(cv2.CAP_PROP_FPS))
    number = 0
    while (frame := capture.read()[1]) is not None:
        if number % step == 0:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        number += 1


if __name__ == "__main__":
    video, backbone, out = sys.argv[1:]
    device = "cuda" if torch.cuda.is_available() else "cpu"
    np.save(out, StockModel(backbone, device).embed(one_a_second(video)).numpy())
