"""How long the app keeps a person waiting, from a key press to the changed page, in the Chromium on PATH.

    ALF_SURG_DATA=... python benchmarks/app_latency.py

The adapter is fitted on one shot a phase of the benchmark's operations. The large study repeats their results.
"""

import csv
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from alf_surg import Segment, Timeline, fit, predict, read_labels
from alf_surg.study.study import Study

OPERATIONS = Path(os.environ["ALF_SURG_DATA"], "operations")
RECORDINGS, PRESSES = 500, 20
# Resolves to the seconds from the next key press until the state has changed and a frame has been painted.
STOPWATCH = """state => { window.waited = new Promise(resolve => {
    const before = state();
    addEventListener("keydown", ({timeStamp}) => {
        const look = () => state() === before || state() === null ? requestAnimationFrame(look)
            : requestAnimationFrame(() => resolve((performance.now() - timeStamp) / 1000));
        look();
    }, {once: true, capture: true});
}); }"""
MESSAGE = "() => document.querySelector('#message').innerText"  # said once the timeline has been redrawn
QUESTION = """() => { const review = document.querySelector("#review");
    return review.ariaBusy === "true" ? null : review.dataset.moment + review.innerText; }"""


def fitted(folder: Path) -> Path:
    shots: dict[str, list[Segment]] = {}
    with (OPERATIONS / "shots.csv").open() as file:
        for row in csv.DictReader(file):
            if (row["left_out"], row["shots"], row["seed"]) == ("none", "1", "0"):
                shots.setdefault(row["video"], []).append(Segment(float(row["start"]), float(row["end"]), row["phase"]))
    labels = {name: Timeline(name, tuple(sorted(rows, key=lambda row: row.start))) for name, rows in shots.items()}
    fit(OPERATIONS, labels, out=folder, procedure="cholecystectomy", fps=0.25, estimate=False)
    return folder


def enlarge(small: Study, folder: Path) -> None:
    large, cases = Study(folder), small.cases()
    large.learn_phases(small.procedure)
    originals = [cases[number % len(cases)] for number in range(RECORDINGS)]
    copies = [replace(case.recording, name=f"case{n}", fingerprint=f"{n:032}") for n, case in enumerate(originals)]
    for case, original in zip(large.add(copies), originals, strict=True):
        large.save_result(case.id, original.timeline, original.adapter)


@contextmanager
def serving(*arguments: object) -> Iterator[str]:
    command = [sys.executable, "-u", "-m", "alf_surg", "app", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
        try:
            yield app.stdout.readline().split()[1]
        finally:
            app.terminate()


def timed(page: Page, state: str, key: str) -> float:
    page.evaluate(f"({STOPWATCH})({state})")
    page.keyboard.press(key)
    return page.evaluate("window.waited")


def marks(page: Page) -> Iterator[float]:
    page.keyboard.press("l")
    page.wait_for_selector("#label .pictures img:last-child[src]")
    for _ in range(PRESSES):
        for key in ("ArrowRight", "1", "ArrowRight"):
            page.keyboard.press(key)
        yield timed(page, MESSAGE, "1")


def questions(page: Page, url: str, study: Study) -> Iterator[float]:
    truth, phases = read_labels(OPERATIONS / "labels.csv"), study.procedure.names
    for case in study.cases():
        page.goto(f"{url}#/study/review/{case.id}")
        page.wait_for_selector(f"#review:has(bdi:text-is('{case.name}')) #left:not(:empty)")
        for _ in range(PRESSES):
            page.wait_for_selector("#review[aria-busy=false]")
            if not (moment := page.get_attribute("#review", "data-moment")):
                break
            yield timed(page, QUESTION, str(truth[case.name].indices_at([float(moment)], phases)[0] + 1))


def show(what: str, seconds: list[float]) -> None:
    print(f"| {what} | {statistics.median(seconds):.3f} | {max(seconds):.3f} | {len(seconds)} |", flush=True)


def main(scratch: Path) -> None:
    adapter = fitted(scratch / "adapter")
    predict(adapter, OPERATIONS, scratch / "small")
    enlarge(small := Study(scratch / "small"), scratch / "large")
    print("| Seconds | median | longest | of |\n|---|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(120_000)
        with serving(adapter, "--study", small.folder) as url:
            show("The next question, with its picture", list(questions(page, url, small)))
            page.goto(f"{url}#/study/study")
            page.wait_for_selector(".name")
            show("A mark", list(marks(page)))
        with serving("--study", scratch / "large") as url:
            start = time.perf_counter()
            page.goto(f"{url}#/study/study")
            page.wait_for_selector(f".case:nth-child({RECORDINGS})", state="attached")
            show(f"A study of {RECORDINGS} recordings opens, from the printed address", [time.perf_counter() - start])
            show("A mark in that study", list(marks(page)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
