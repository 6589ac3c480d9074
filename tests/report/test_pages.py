"""The report and the overview, as a browser and a spreadsheet read them."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from alf_surg import Exclusion, Segment, Study, Timeline
from alf_surg.api.report import report
from alf_surg.labels.cells import unescape_cell
from alf_surg.report.html import confidence_curve, outline
from alf_surg.report.page import picture_times, render_report, with_evidence
from tests.browser import browser  # noqa: F401
from tests.study.made_up import recording

NAMES = ('<script>document.title="run"</script>', "{{7*7}} ${x}", "=1+1")


def result(video="op", lengths=(30, 90, 60), names=("Open", "Clip", "Close"), **fields):
    edges = np.cumsum([0, *lengths]).tolist()
    segments = tuple(
        Segment(start, end, name, 0.9 if end - start == 90 else 0.5, ((f"Act of {name}", 0.42),))
        for start, end, name in zip(edges, edges[1:], names, strict=False)
    )
    return Timeline(video, segments, phases=names, doubtful=segments[:1], **fields)


def study_of(folder, *timelines):
    study = Study(folder)
    for timeline in timelines:
        [case] = study.add([recording(folder / f"{timeline.video}.mp4", seconds=timeline.end)])
        study.save_result(case.id, timeline, "site")
    return study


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
    study = study_of(tmp_path, result(excluded=(Exclusion(40, 48, "frozen"),)))
    study.mark("op", 30, 75, "Clip")
    report(study)
    page = visit(tmp_path / "op.html")
    assert page.locator("dd").all_inner_texts() == ["3:00", "0:08", "0:30", "0:45"]
    assert cells(page, ".durations tbody tr")[1] == ["Clip", "1:30", "", "50%"]
    assert [row[3] for row in cells(page, ".segments tbody tr")] == ["50%", "95%", "50%"]
    assert cells(page, ".exclusions tbody tr")[0][1:] == ["frozen", "0:08"]
    widths = [segment.bounding_box()["width"] for segment in page.locator(".segment").all()]
    assert np.divide(widths, sum(widths)) == pytest.approx([1 / 6, 1 / 2, 1 / 3], abs=0.005)
    assert page.locator("img, [role=alert]").count() == 0


def test_text_matches_are_spoken_of_only_where_there_are_any():
    without = replace(result(), segments=tuple(replace(row, atoms=()) for row in result()))
    assert "Act of Close" in render_report(result()) and "atomic" not in render_report(without)


def test_names_stay_text(visit, tmp_path):
    timelines = [result(name.replace("/", ""), names=NAMES) for name in (*NAMES, "#1 100%?")]
    written, videos = report(study_of(tmp_path, *timelines)), sorted(timeline.video for timeline in timelines)
    for video in videos:
        page = visit(written.page)
        assert page.locator("script").count() == 0
        page.locator(".stack").get_by_text(video).click()
        assert page.locator("h1").inner_text() == video
        assert page.locator(".segments .phase").all_inner_texts() == list(NAMES)
        assert page.locator("script").count() == 0
    for table in reversed(written.tables):
        header, *rows = csv.reader(table.open())
        assert not any(cell.startswith("=") for row in (header, *rows) for cell in row)
    assert tuple(map(unescape_cell, header[-3:])) == NAMES
    assert sorted(unescape_cell(row[0]) for row in rows) == videos


def test_frames_appear_when_asked_for(visit, tmp_path):
    pictures = [(time, np.full((480, 854, 3), 200, np.uint8)) for time in picture_times(result())]
    (tmp_path / "op.html").write_text(render_report(result(), pictures=pictures))
    assert visit(tmp_path / "op.html").locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [356] * 3


def test_a_picture_stays_lit_where_the_evidence_lies():
    shown = with_evidence(np.full((100, 200, 3), 200, np.uint8), np.array([[-1.0, 0, 0, 0], [0, 0, 0, 2]]))
    assert shown.shape == (100, 400, 3) and shown[[0, 0, -1, -1], [0, 200, 200, -1], 0].tolist() == [200, 30, 30, 200]


def test_medians_leave_out_unfamiliar_recordings_and_absent_phases(visit, tmp_path):
    odd = result("d", (900, 900, 900), unfamiliar=True)
    written = report(study_of(tmp_path, result("a"), result("b", (10, 20, 120)), result("c", (50, 40)), odd))
    page = visit(written.page)
    figures = [(row[1], row[2].split()[0]) for row in cells(page, ".summary tbody tr")]
    assert figures == [("3", "0:30"), ("3", "0:40"), ("2", "1:30"), ("3", "2:30")]
    assert page.locator(".to-review a").all_inner_texts() == ["d", "b", "a", "c"]
    assert written.tables[0].read_text().splitlines()[3] == "c,90,50,no,50,40,0,"
    assert "Do not rely" in visit(tmp_path / "d.html").get_by_role("alert").inner_text()


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (688, "print")], ids=["phone", "A4"])
def test_twelve_long_names_hide_nothing_and_take_few_lines(visit, tmp_path, width, media):
    names = tuple(f"Phase{number:02}" + "m" * 33 for number in range(12))
    study = study_of(tmp_path, *(result("v" * 39 + str(n), [900 + 60 * n] * 12, names) for n in range(6)))
    (tmp_path / "cases.csv").write_text("video,team\n" + "".join(f"{'v' * 39}{n},team {n % 2}\n" for n in range(6)))
    for path in (report(study, cases=tmp_path / "cases.csv").page, tmp_path / f"{'v' * 39}0.html"):
        page = visit(path)
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert (
            page.evaluate("Math.max(...[...document.querySelectorAll('*')].map(e => e.getBoundingClientRect().right))")
            <= width
        )
        assert page.locator(".phase").evaluate_all("all => Math.max(...all.map(e => e.offsetHeight))") <= 4 * 21


def test_one_doubtful_second_shows_in_hours_of_confidence():
    detail = tuple(Segment(time, time + 1, "Open", 0.25 if time == 5000 else 1.0) for time in range(10_000))
    points = outline(confidence_curve(replace(result(), detail=detail), 10_000)).split()
    assert [point for point in points if not point.endswith(",0")] == ["50.1,75"]


def test_a_timeline_draws_itself_in_a_notebook():
    timeline = result(names=NAMES)
    assert [text.get_text() for text in timeline.plot().legends[0].get_texts()] == list(NAMES)
    assert "1:30" in timeline._repr_html_() and "<script" not in timeline._repr_html_()
