"""Routes of the Compare screen, which shows the study's own page."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from alf_surg import LabelOptions
from alf_surg.app.messages import collected_notes
from alf_surg.app.parameters import Open, Reply, Text
from alf_surg.app.workspace import Workspace
from alf_surg.core.errors import AlfSurgError
from alf_surg.labels.formats import read_grids
from alf_surg.labels.formats.columns import find_columns
from alf_surg.study.pages import set_grouping

router = APIRouter()


@router.post("/cases")
def keep_cases(workspace: Open, upload: Text) -> Reply:
    file = workspace.upload(upload)
    if not _titles(file):
        raise AlfSurgError(f"{file.name}: needs a column that names the recordings, and one that names their groups.")
    set_grouping(workspace.study, None, "")
    for earlier in workspace.folder.glob("cases.*"):
        earlier.unlink()
    file.replace(workspace.folder / f"cases{file.suffix or '.csv'}")
    return {"message": f"Read {file.name}. Now choose the column to compare by."}


@router.post("/groups")
def compare_by(workspace: Open, by: Text) -> Reply:
    with collected_notes() as notes:
        set_grouping(workspace.study, next(workspace.folder.glob("cases.*"), None), by)
    return {"message": f"Compared by {by}." if by else "No groups.", "notes": [*map(workspace.plain, notes)]}


@router.get("/pages/{name:path}")
def page(workspace: Open, name: str) -> FileResponse:
    """The study's page, or a table or a recording's page that it links to. No other file of the folder is served."""
    study = workspace.study
    with collected_notes():
        report = workspace.write_pages()
    linked = [*report.tables, *(study.files(case.id).page for case in study.cases())]
    if (file := study.folder / name if name else report.page) not in (report.page, *linked) or not file.is_file():
        raise AlfSurgError(f"{name}: is no page of this study.")
    return FileResponse(file, filename=file.name if file in report.tables else None)


def case_columns(workspace: Workspace) -> list[str]:
    titles = (title for table in workspace.folder.glob("cases.*") for title in _titles(table))
    return [title for title in titles if "video" not in find_columns([title])]


def _titles(table: Path) -> list[str]:
    """The first row with more than a title in it."""
    with collected_notes():
        rows = (row for grid in read_grids(table, LabelOptions()) for row in grid.rows)
        return next((titles for row in rows if len(titles := [cell for cell in row if cell.strip()]) > 1), [])
