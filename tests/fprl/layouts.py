"""Small synthetic data sets in the published layouts. A "polyp" is a bright square on a dim ground."""

import numpy as np
from PIL import Image

from alf_surg.video.write import write_video

WIDTH, HEIGHT = 48, 36


def scene(seed):
    """A picture, its mask and its box."""
    generator = np.random.default_rng(seed)
    left, top = (int(generator.integers(0, side - 16)) for side in (WIDTH, HEIGHT))
    picture, mask = generator.integers(40, 90, (HEIGHT, WIDTH, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint8)
    picture[top : top + 16, left : left + 16] = (240, 200, 60)
    mask[top : top + 16, left : left + 16] = 255
    return picture, mask, (left, top, left + 16, top + 16)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    else:
        Image.fromarray(content).save(path)


def write_polyp_diag(root):
    for split, numbers in {"train": range(4), "val": range(4, 8)}.items():
        for number in numbers:
            frames = [scene(number)[0] if number % 2 else np.full((HEIGHT, WIDTH, 3), 60 + number, np.uint8)] * 4
            write_video(root / f"PolypDiag/videos/{number}.mp4", frames, 2)
        put(root / f"PolypDiag/splits/{split}.txt", "".join(f"{number}.mp4,{number % 2}\r\n" for number in numbers))
    return root


def write_cvc(root):
    for number in range(1, 613):
        picture, mask, _ = scene(number)
        put(root / f"CVC-ClinicDB/Original/{number}.tif", picture)
        put(root / f"CVC-ClinicDB/Ground Truth/{number}.tif", mask)
    return root


def write_kumc(root):
    for seed, (split, frames) in enumerate({"train": 6, "val": 3, "test": 4}.items()):
        for frame in range(1, frames + 1):
            picture, _, box = scene([seed, frame])
            corners = "".join(
                f"<{tag}>{at}</{tag}>" for tag, at in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
            )
            found = (
                f"<object><name>{('adenomatous', 'hyperplastic')[frame % 2]}</name><bndbox>{corners}</bndbox></object>"
            )
            put(root / f"processed/{split}2019/Image/7/{frame}.jpg", picture)
            put(
                root / f"processed/{split}2019/Annotation/7/{frame}.xml",
                f"<annotation>{found * (frame > 1)}</annotation>",
            )
        put(root / f"processed/ImageSets/{split}.txt", "".join(f"7 0 {n + 1} {frames}\n" for n in range(frames)))
    return root


def write_folder(root):
    lines = ["\ufeffImage,Split,xmin,ymin,xmax,ymax"]
    for number in range(48):
        picture, mask, box = scene(number)
        put(root / f"images/{number:02}.png", picture)
        put(root / f"masks/{number:02}.png", mask // 255)
        lines.append(",".join([f"{number:02}", "train" if number < 40 else "Test", *map(str, box)]))
    put(root / "boxes.csv", "\n".join(lines))
    return root
