"""A moment in words, for the terminal and the page, and in fields, for programs."""

import re
from collections.abc import Sequence
from typing import Any

from alf_surg.core.timeline import clock
from alf_surg.model.stream import Moment
from alf_surg.report.colors import phase_colors


def fields(moment: Moment) -> dict[str, Any]:
    """One JSON line. Times are seconds."""
    return {
        "time": moment.seconds,
        "phase": moment.phase,
        "confidence": round(moment.confidence, 3),
        "time_in_phase": round(moment.time_in_phase, 3),
        "remaining": None if moment.remaining is None else round(moment.remaining),
        "remaining_interval": moment.remaining_interval and [round(bound) for bound in moment.remaining_interval],
        "excluded": moment.excluded or None,
        "unfamiliar": moment.unfamiliar,
    }


class Display:
    """The last moment, and whether it still holds."""

    def __init__(self, phases: Sequence[str]) -> None:
        self._phases, self._colors = phases, list(phase_colors(phases).values())
        self.moment: Moment | None = None
        self.has_signal = False

    def text(self) -> dict[str, str]:
        if (moment := self.moment) is None:
            return {"notice": "Waiting for a picture"}
        unfamiliar = "Unlike what the adapter was shown" if moment.unfamiliar else ""
        known = moment.remaining is not None and not moment.unfamiliar
        low, high = map(_minutes, moment.remaining_interval or (0, 0))
        return {
            "notice": (moment.excluded.capitalize() or unfamiliar) if self.has_signal else "No signal",
            "phase": re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", moment.phase),
            "in_phase": clock(moment.time_in_phase),
            "elapsed": f"{clock(moment.seconds)} in all",
            "left": f"{_minutes(moment.remaining or 0)} min" if known else "",
            "range": f"{low} to {high} min" if known else "",
        }

    def line(self) -> str:
        text = self.text()
        if self.moment is None:
            return text["notice"]
        phase = f"{self.moment.phase} for {text['in_phase']}, confidence {self.moment.confidence:.2f}"
        left = text["left"] and f"{text['left']} left ({text['range']})"
        return "  ".join(filter(None, (clock(self.moment.seconds), phase, left, text["notice"])))

    def page(self) -> dict[str, Any]:
        place = self.moment and self._phases.index(self.moment.phase)
        return {"text": self.text(), "colors": self._colors, "place": place}


def _minutes(seconds: float) -> int:
    return round(seconds / 60)
