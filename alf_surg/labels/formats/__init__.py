"""Telling a label file's format from what it holds, and handing it to that format's reader."""

import json
from pathlib import Path
from typing import Any

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats import boris, cvat, elan, label_studio, multibypass, spreadsheet, webvtt
from alf_surg.labels.formats.grid import WORKBOOK_SIGNATURES, Grid, text_grid, workbook_grids
from alf_surg.labels.formats.text import as_text, as_xml, limit_rows, read_bytes
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.rows import NotLabelsError, Sheet, choose

SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".json", ".boris", ".eaf", ".xml", ".vtt"}
"""Which files in a folder may be labels."""
SUPPORTED = (
    "a CSV, TSV or Excel table, MultiBypass140's JSON, WebVTT, or an export of Label Studio, ELAN, BORIS or CVAT"
)


def read_file(path: Path, options: LabelOptions) -> list[Sheet]:
    data = read_bytes(path)
    if data.startswith(WORKBOOK_SIGNATURES):
        sheets = _workbook(path, workbook_grids(path, data), options)
    elif data.startswith(b"\x80") or "\0" in (text := as_text(data)):
        raise NotLabelsError(f"{path}: holds binary data, such as NUL bytes. Labels are {SUPPORTED}.")
    else:
        sheets = _text(path, text, options)
    limit_rows(path, sum(len(sheet.rows) for sheet in sheets))
    return sheets


def _text(path: Path, text: str, options: LabelOptions) -> list[Sheet]:
    opening, is_table = text[:1000].lstrip(), path.suffix.lower() in (".csv", ".tsv")
    if opening.startswith("WEBVTT"):
        return webvtt.read(path, text)
    try:
        if opening.startswith("<") and (not is_table or opening.startswith("<?xml")):
            return _xml(path, text, options)
        if path.suffix.lower() in (".json", ".boris") or (opening.startswith(("{", "[")) and not is_table):
            return _json(path, json.loads(text), options)
    except json.JSONDecodeError as error:
        raise AlfSurgError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.") from None
    except KeyError as error:
        raise AlfSurgError(f"{path}: is damaged: {error} is missing.") from None
    except (ArithmeticError, AttributeError, IndexError, RecursionError, TypeError, ValueError) as error:
        # The readers trust the tools' schemas; an export that departs from its schema ends here.
        raise AlfSurgError(f"{path}: is damaged: a value is not what its format calls for ({error}).") from None
    return _grid(text_grid(path, text), options)


def _xml(path: Path, text: str, options: LabelOptions) -> list[Sheet]:
    root = as_xml(path, text)
    if root.tag == "ANNOTATION_DOCUMENT":
        return elan.read(path, root, options)
    if root.tag == "annotations":
        return cvat.read(path, root, options)
    raise NotLabelsError(f"{path}: this XML is neither ELAN's nor CVAT's. Labels are {SUPPORTED}.")


def _json(path: Path, document: Any, options: LabelOptions) -> list[Sheet]:
    if isinstance(document, dict) and "observations" in document:
        return boris.read_project(path, document, options)
    if multibypass.recognises(document):
        return multibypass.read(path, document, options)
    if tasks := label_studio.tasks_in(document):
        return label_studio.read(path, tasks, options)
    raise NotLabelsError(f"{path}: this JSON holds no labels in a known form. Labels are {SUPPORTED}.")


def _grid(grid: Grid, options: LabelOptions) -> list[Sheet]:
    return boris.read_export(grid, options) or spreadsheet.read(grid, options)


def _workbook(path: Path, grids: list[Grid], options: LabelOptions) -> list[Sheet]:
    """Every sheet that is a label table, or the one asked for."""
    titles = [grid.title for grid in grids]
    if options.observation and len(grids) > 1:
        grids = [grids[titles.index(choose(path, "sheet", titles, options.observation, "--observation"))]]
    sheets, refusals = [], []
    for grid in grids:
        try:
            sheets.extend(_grid(grid, options))
        except NotLabelsError as error:
            refusals.append(error)
    if not sheets:
        raise refusals[0] if refusals else NotLabelsError(f"{path}: is empty.")
    return sheets
