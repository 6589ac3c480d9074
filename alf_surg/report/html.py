"""The templates of the pages. Every value is escaped, so users' names stay text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup

from alf_surg import __version__
from alf_surg.core.timeline import Exclusion, Segment, Timeline, clock, runs
from alf_surg.report.colors import phase_colors
from alf_surg.report.durations import excluded_seconds, unbroken

COLUMNS = 500
TICK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


def colors_of(*timelines: Timeline) -> dict[str, str]:
    """A colour for each phase that the timelines know of or hold, in their order."""
    known = (phase for timeline in timelines for phase in (*timeline.phases, *timeline.durations()))
    return phase_colors(list(dict.fromkeys(known)))


@cache
def breakable(name: str) -> Markup:
    """A name that a narrow column may wrap where its words are run together, as in `ClippingCutting`."""
    return Markup("<wbr>").join(re.split(r"(?<=[a-z])(?=[A-Z])|(?<=_)", name))


def signed(seconds: float) -> str:
    """A difference between two times."""
    return ("+" if round(seconds) > 0 else "\N{MINUS SIGN}" if round(seconds) else "") + clock(abs(seconds))


def place(stretch: Segment | Exclusion, whole: float) -> str:
    """Where it lies on a strip that is `whole` seconds wide, in CSS."""
    return f"left:{100 * stretch.start / whole:.3f}%;width:{100 * stretch.duration / whole:.3f}%"


def bars(stretches: Iterable[Segment]) -> str:
    """An SVG path with a bar of height 1 over each."""
    return "".join(f"M{each.start:.1f} 0H{each.end:.1f}v1H{each.start:.1f}z" for each in stretches)


def certainty(confidence: float | None) -> str:
    """A confidence in percent, never rounded up to a promise."""
    return "" if confidence is None else f"{min(confidence, 0.99):.0%}"


def ticks(duration: float) -> range:
    """At most nine round times to write under a timeline, none so late that it would stick out."""
    step = next((step for step in TICK_STEPS if duration / step <= 8), 3600 * round(duration / 3600 / 6))
    return range(0, int(duration * 0.82) + 1, step)


def share(part: float, whole: float) -> str:
    """In percent, rounded so that only none is 0% and only all is 100%."""
    if not whole:
        return ""
    return f"{part / whole:.0%}" if part == 0 or part >= whole - 1e-3 else f"{min(max(part / whole, 0.01), 0.99):.0%}"


def confidence_curve(timeline: Timeline, duration: float) -> list[float]:
    """The lowest confidence in each of equal steps through a recording. A person's label counts as certain."""
    heights = np.full(COLUMNS, np.nan)
    for segment in timeline.detail or timeline.segments:
        first = int(segment.start / duration * COLUMNS)
        columns = slice(first, max(first + 1, round(segment.end / duration * COLUMNS)))
        heights[columns] = np.fmin(heights[columns], 1.0 if segment.confidence is None else segment.confidence)
    return np.nan_to_num(heights).round(2).tolist()


def outline(curve: Sequence[float]) -> str:
    """A confidence curve as the points of a line in a box 100 by 100. A level stretch needs only its ends."""
    columns = sorted({column for first, past in runs(curve) for column in (first, past - 1)})
    return " ".join(f"{100 * column / (len(curve) - 1):.1f},{100 * (1 - curve[column]):.0f}" for column in columns)


PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
PAGES.filters |= {each.__name__: each for each in (bars, breakable, certainty, clock, place, share, signed, unbroken)}
PAGES.filters |= {"colors": colors_of, "excluded": excluded_seconds}
PAGES.globals |= {"version": __version__, "ticks": ticks, "outline": outline}
