"""What routes take and return."""

from typing import Annotated, Any, Literal

from fastapi import Body, Depends, Path, Request

from alf_surg.app.workspace import Workspace
from alf_surg.study.case import Case

Text = Annotated[str, Body(embed=True)]
Texts = Annotated[tuple[str, ...], Body(embed=True)]
Reply = dict[str, Any]
"""The page shows its `message` and `notes`, as an alarm if it `failed`."""


def _workspace(
    request: Request, visitor: Annotated[str, Path(pattern="^[0-9a-f]{32}$")], study: Literal["study", "sample"]
) -> Workspace:
    request.state.workspace = request.app.state.workspaces.get(visitor, study == "sample")
    return request.state.workspace


Open = Annotated[Workspace, Depends(_workspace)]
"""The workspace that the address names."""


def _case(workspace: Open, video: str) -> Case:
    return workspace.study.case(video)


Named = Annotated[Case, Depends(_case)]
"""The recording that the address names."""
