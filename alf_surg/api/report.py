"""A study's page and tables."""

import os
from pathlib import Path

from alf_surg.study.pages import Report, set_grouping, write_pages
from alf_surg.study.study import Study, open_study


def report(
    study: Study | str | os.PathLike[str], *, cases: str | os.PathLike[str] | None = None, by: str | None = None
) -> Report:
    """Write a study's page and tables, with every correction made so far. No model is loaded.

    Args:
        study: A folder that `predict` or the app has written to.
        cases: A CSV or Excel table with a row a recording. The study remembers it for later reports.
        by: The column of that table whose values are the groups to compare; "" to compare none.
    """
    study = open_study(study)
    if cases is not None or by is not None:
        set_grouping(study, None if cases is None else Path(cases), by)
    return write_pages(study)
