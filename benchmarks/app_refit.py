"""How long the app takes from a press on Refit to the new timeline, against the whole fit.

    ALF_SURG_DATA=... python benchmarks/app_refit.py

It teaches three operations of the benchmark data from four shots a phase, in the Chromium on PATH.
"""

import csv
import os
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from alf_surg.app.server import running
from alf_surg.labels.cells import csv_text

OPERATIONS = Path(os.environ["ALF_SURG_DATA"], "operations")
COLUMNS = ("video", "start", "end", "phase")
FPS = "0.25"
REFITS = 2


def write_shots(path: Path) -> list[Path]:
    """Write the first 4-shot support set as a label file, and return its videos."""
    with (OPERATIONS / "shots.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["shots"], row["seed"]) == ("4", "0")]
    rows = [row for row in rows if row["left_out"] == rows[0]["left_out"]]
    path.write_text(csv_text([COLUMNS, *([row[column] for column in COLUMNS] for row in rows)]))
    return sorted({next(OPERATIONS.glob(f"{Path(row['video']).stem}.*")) for row in rows})


def teach(page: Page, videos: list[Path], labels: Path) -> None:
    page.get_by_role("tab", name="Teach").click()
    desk = page.locator("#teach")
    desk.locator(".welcome").wait_for()
    desk.get_by_label("Procedure").click()
    page.get_by_role("option", name="cholecystectomy").click()
    desk.locator("input[type=file]").first.set_input_files(videos)
    desk.locator("video").wait_for()
    desk.locator("input[type=file]").last.set_input_files(labels)
    desk.get_by_text("Every phase has an example").wait_for()
    desk.locator(".label-wrap", has_text="Settings").click()
    desk.get_by_label("Frames a second", exact=True).fill(FPS)
    desk.get_by_role("button", name="Fit", exact=True).click()


def refit(page: Page) -> tuple[float, float]:
    """Confirm one more segment and refit. Returns the seconds until the new timeline, and until the whole fit."""
    finished = page.get_by_role("link", name="Download adapter")
    finished.wait_for()
    page.locator(".review button[data-do=confirm]").first.click()
    page.locator(".stale").wait_for()
    start = time.perf_counter()
    page.get_by_role("button", name="Refit").click()
    page.wait_for_function("!document.querySelector('.stale')")
    timeline = time.perf_counter() - start
    finished.wait_for()
    return timeline, time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, running() as url, sync_playwright() as playwright:
        videos = write_shots(labels := Path(folder, "labels.csv"))
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        page.set_default_timeout(3_600_000)  # the first fit may have to embed
        page.goto(url)
        teach(page, videos, labels)
        for _ in range(REFITS):
            timeline, whole = refit(page)
            print(f"New timeline: {timeline:.1f} s. Whole fit: {whole:.1f} s, {whole / timeline:.1f}x.", flush=True)


if __name__ == "__main__":
    main()
