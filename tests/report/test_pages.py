"""The report and the overview, as a browser and a spreadsheet read them."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from alf_surg.core.timeline import Segment, Timeline
from alf_surg.labels.cells import unescape_cell
from alf_surg.report.html import outline
from alf_surg.report.overview import write_overview
from alf_surg.report.page import picture_times, write_report
from tests.browser import browser  # noqa: F401

NAMES = ('<script>document.title="run"</script>', "{{7*7}} ${x}", "=1+1")


def result(video="op", lengths=(30, 90, 60), names=("Open", "Clip", "Close"), **fields):
    edges = np.cumsum([0, *lengths]).tolist()
    segments = tuple(
        Segment(start, end, name, 0.9 if end - start == 90 else 0.5, ((f"Act of {name}", 0.42),))
        for start, end, name in zip(edges, edges[1:], names, strict=False)
    )
    return Timeline(video, segments, phases=names, doubtful=segments[:1], **fields)


@pytest.fixture
def visit(browser):  # noqa: F811
    """Open a file with the network off. Afterwards, check that no page asked for anything but itself."""
    context, asked, opened = browser.new_context(offline=True), [], []
    context.on("request", lambda request: asked.append(request.url))

    def open_page(path):
        page = context.new_page()
        page.on("load", lambda: opened.append(page.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert asked == opened


def cells(page, selector):
    return [row.locator("td, th").all_inner_texts() for row in page.locator(selector).all()]


def test_the_report_shows_the_result(visit, tmp_path):
    write_report(result(), tmp_path / "op.html")
    page = visit(tmp_path / "op.html")
    assert page.locator("dd").all_inner_texts() == ["3:00", "3 of 3", "70%", "0:30"]
    assert cells(page, ".durations tbody tr")[1] == ["Clip", "", "1:30", "50%"]
    assert cells(page, ".segments tbody tr")[2][1:] == ["Close", "1:00", "50%", "Act of Close 0.42"]
    widths = [segment.bounding_box()["width"] for segment in page.locator(".segment").all()]
    assert np.divide(widths, sum(widths)) == pytest.approx([1 / 6, 1 / 2, 1 / 3], abs=0.005)
    assert page.locator("img, [role=alert]").count() == 0


def test_names_stay_text(visit, tmp_path):
    timelines = [result(name.replace("/", ""), names=NAMES) for name in (*NAMES, "#1 100%?")]
    for timeline in timelines:
        write_report(timeline, tmp_path / f"{timeline.video}.html")
    overview = write_overview(timelines, tmp_path)

    for number, timeline in enumerate(timelines):
        page = visit(overview.page)
        assert page.locator("script").count() == 0
        page.locator(".stack a").nth(number).click()
        assert page.locator("h1").inner_text() == timeline.video
        assert page.locator(".segments .phase").all_inner_texts() == list(NAMES)
        assert page.locator("script").count() == 0
    header, *rows = csv.reader(overview.table.open())
    assert not any(cell.startswith("=") for row in (header, *rows) for cell in row)
    assert tuple(map(unescape_cell, header[-3:])) == NAMES
    assert [unescape_cell(row[0]) for row in rows] == [timeline.video for timeline in timelines]


def test_frames_appear_when_asked_for(visit, tmp_path):
    timeline = result()
    pictures = [(time, np.full((480, 854, 3), 200, np.uint8)) for time in picture_times(timeline)]
    write_report(timeline, tmp_path / "op.html", pictures=pictures)
    assert visit(tmp_path / "op.html").locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [320] * 3


def test_medians_leave_out_unfamiliar_recordings_and_absent_phases(visit, tmp_path):
    odd = result("d", (900, 900, 900), unfamiliar=True)
    overview = write_overview([result("a"), result("b", (10, 20, 120)), result("c", (50, 40)), odd], tmp_path)
    assert cells(visit(overview.page), ".summary tr")[0] == ["Median", "0:30", "0:40", "1:30", "2:30", ""]
    assert overview.table.read_text().splitlines()[3:] == ["c,90,50,no,50,40,0", "d,2700,900,yes,900,900,900"]
    write_report(odd, tmp_path / "d.html")
    assert "Do not rely" in visit(tmp_path / "d.html").get_by_role("alert").inner_text()


def test_the_overview_overwrites_only_itself(tmp_path):
    names = [path.name for path in write_overview([result("Index"), result("durations")], tmp_path)]
    assert names == ["index-2.html", "durations-2.csv"]
    (tmp_path / "durations.csv").write_text("an earlier recording's result")
    for _ in range(2):
        assert [path.name for path in write_overview([result()], tmp_path)] == ["index.html", "durations-3.csv"]
    assert (tmp_path / "durations.csv").read_text() == "an earlier recording's result"


def test_a_table_of_durations_that_somebody_added_to_is_kept(tmp_path):
    table = write_overview([result("a"), result("é")], tmp_path).table
    assert write_overview([result("a"), result("b")], tmp_path).table == table
    table.write_text(theirs := table.read_text().replace("\n", ",surgeon\n"))
    assert write_overview([result("a"), result("c")], tmp_path).table.name == "durations-2.csv"
    assert table.read_text() == theirs


def test_one_doubtful_second_shows_in_hours_of_confidence():
    detail = tuple(Segment(time, time + 1, "Open", 0.25 if time == 5000 else 1.0) for time in range(10_000))
    points = outline(replace(result(), detail=detail), 10_000).split()
    assert [point for point in points if not point.endswith(",0")] == ["50.1,75"]
