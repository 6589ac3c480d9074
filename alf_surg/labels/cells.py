"""Writing tables in which users' text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable

# Apostrophes before the sign count too, so that escaping can always be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def number_cell(value: float) -> str:
    """To a millionth, with no exponent and no trailing zeros."""
    return f"{value:.6f}".rstrip("0").rstrip(".")


def csv_text(rows: Iterable[Iterable[str | float | None]]) -> str:
    """Rows as CSV: text is escaped, numbers are plain, and None is an empty cell."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: str | float | None) -> str:
    if value is None:
        return ""
    return escape_cell(value) if isinstance(value, str) else number_cell(value)
