"""The templates that reports and the app share. Every value is escaped, so users' names stay text."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup

from alf_surg import __version__
from alf_surg.core.timeline import Segment, Timeline, clock
from alf_surg.report.colours import phase_colours

TEMPLATES = Path(__file__).with_name("templates")
COLUMNS = 500
TICK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)


def environment(*more_templates: Path) -> jinja2.Environment:
    """Jinja, set up for these templates and those in other folders."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*more_templates, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "clock": clock,
        "percent": "{:.0%}".format,
        "certainty": certainty,
        "colours": colours_of,
        "breakable": breakable,
    }
    templates.globals |= {"version": __version__, "ticks": ticks, "outline": outline, "confidence": mean_confidence}
    return templates


def colours_of(*timelines: Timeline) -> dict[str, str]:
    """A colour for each phase that the timelines know of or hold, in their order."""
    known = (phase for timeline in timelines for phase in (*timeline.phases, *timeline.durations()))
    return phase_colours(list(dict.fromkeys(known)))


def breakable(name: str) -> Markup:
    """A name that a narrow column may wrap where its words are run together, as in `ClippingCutting`."""
    return Markup("<wbr>").join(re.split(r"(?<=[a-z])(?=[A-Z])|(?<=_)", name))


def certainty(confidence: float | None) -> str:
    """A confidence in percent, never rounded up to a promise."""
    return "" if confidence is None else f"{min(confidence, 0.99):.0%}"


def ticks(duration: float) -> range:
    """At most nine round times to write under a timeline."""
    step = next((step for step in TICK_STEPS if duration / step <= 8), 3600 * round(duration / 3600 / 6))
    return range(0, int(duration * 0.97) + 1, step)


def mean_confidence(segments: Sequence[Segment]) -> float | None:
    """The share of the time that the model expects to have right, if it says."""
    rated = [(segment.confidence, segment.duration) for segment in segments if segment.confidence is not None]
    seconds = sum(duration for _, duration in rated)
    return sum(confidence * duration for confidence, duration in rated) / seconds if seconds else None


def confidence_curve(timeline: Timeline, duration: float) -> list[float]:
    """The lowest confidence in each of equal steps through a recording. A person's label counts as certain."""
    heights = np.full(COLUMNS, np.nan)
    for segment in timeline.detail or timeline.segments:
        first = int(segment.start / duration * COLUMNS)
        columns = slice(first, max(first + 1, round(segment.end / duration * COLUMNS)))
        heights[columns] = np.fmin(heights[columns], 1.0 if segment.confidence is None else segment.confidence)
    return np.nan_to_num(heights).round(2).tolist()


def outline(timeline: Timeline, duration: float) -> str:
    """Confidence over time, as the points of a line in a box 100 by 100."""
    points = zip(np.linspace(0, 100, COLUMNS), confidence_curve(timeline, duration), strict=True)
    return " ".join(f"{x:.1f},{100 * (1 - y):.0f}" for x, y in points)
