"""Opening a label file within the limits, as bytes, text or XML."""

from codecs import BOM_UTF8, BOM_UTF16, lookup
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from bs4.dammit import UnicodeDammit
from defusedxml import DefusedXmlException, ElementTree

from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.labels.rows import NotLabelsError

MAX_BYTES = 200 * 10**6
MAX_ROWS = 2_000_000


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise AlfSurgError(f"{path}: larger than the {MAX_BYTES // 10**6} MB that a label file may have.")
    except FileNotFoundError:
        raise AlfSurgError(f"{path}: no such label file or folder.") from None
    except OSError as error:
        raise AlfSurgError(f"{path}: could not be read: {error.strerror}.") from None
    return data


def decode(path: Path, data: bytes, encoding: str | None) -> str:
    if not data.strip(BOM_UTF8 + BOM_UTF16):
        return ""
    found = UnicodeDammit(data, user_encodings=["utf-8", encoding or "utf-8", "windows-1252", "latin-1"])
    text, taken = found.unicode_markup or "", found.original_encoding or ""
    if data.startswith(b"\x80") or "\0" in text:
        raise NotLabelsError(f"{path}: holds binary data, such as NUL bytes, and no labels.")
    if not taken.startswith("utf") and lookup(taken) != lookup(encoding or "utf-8"):
        warn(f"{path}: is not Unicode, and was read as {taken}. If names are garbled, give its --encoding.")
    return text


def as_xml(path: Path, text: str) -> Element:
    try:
        return ElementTree.fromstring(text.lstrip())
    except DefusedXmlException:
        raise AlfSurgError(f"{path}: declares XML entities, which no annotation tool does. It was not read.") from None
    except ParseError as error:
        raise AlfSurgError(f"{path}: not well-formed XML: {error}.") from None


def limit_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise AlfSurgError(f"{path}: has more than the {MAX_ROWS:,} rows that a label file may have. Split it.")
