"""Telling a label file's format from what it holds, and handing it to that format's reader."""

import json
from pathlib import Path
from typing import Any

from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats import boris, cvat, elan, label_studio, multibypass, spreadsheet, webvtt
from alf_surg.labels.formats.grid import WORKBOOK_SIGNATURES, Grid, cell_text, text_grid, workbook_grids
from alf_surg.labels.formats.text import as_xml, decode, limit_rows, read_bytes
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
    else:
        sheets = _text(path, decode(path, data, options.encoding), options)
    limit_rows(path, sum(len(sheet.rows) for sheet in sheets))
    return sheets


def read_grids(path: Path, options: LabelOptions) -> list[Grid]:
    """Any table as text: the one grid of a delimited file, or a workbook's sheets."""
    if (data := read_bytes(path)).startswith(WORKBOOK_SIGNATURES):
        return workbook_grids(path, data)
    return [text_grid(path, decode(path, data, options.encoding))]


def read_frame(frame: Any, options: LabelOptions) -> list[Sheet]:
    """A pandas DataFrame, or a split from `alf_surg.data.corpora`, whose rows are seconds and phases numbers."""
    if not hasattr(frame, "columns"):
        phases, frame = frame.features.get("phase"), frame.to_pandas()
        if hasattr(phases, "names"):
            frame["phase"] = frame["phase"].map(dict(enumerate(phases.names)))
        if "second" in frame:
            frame = frame.assign(start=frame["second"], end=frame["second"] + 1)
    frame = frame.reset_index(drop=not any(frame.index.names) or frame.index.name in frame.columns)
    rows = [frame.columns, *frame.astype(object).where(frame.notna(), "").to_numpy()]
    return _grid(Grid(Path("DataFrame"), [list(map(cell_text, row)) for row in rows]), options)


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
    if multibypass.recognizes(document):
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
