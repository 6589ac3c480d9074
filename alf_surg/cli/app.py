"""`alf-surg app`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alf_surg.cli import console


def app(
    adapter: Annotated[str | None, Argument(help="A folder, zip or Hub id to have chosen at the start.")] = None,
    study: Annotated[
        Path | None, Option(help="The study's folder, new or existing.", show_default="one in your data folder")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, show_default="the first free one from 7860")] = None,
    backbone: Annotated[
        str | None, Option(help="The backbone to fit with, or where an adapter's local backbone lies.")
    ] = None,
) -> None:
    """Label, recognise and review in the browser. Only the address that it prints opens the app."""
    from alf_surg.app.server import serve

    def announce(url: str) -> None:
        console.out.print(f"Open {url}  (Ctrl+C stops)", soft_wrap=True)

    serve(adapter, study=study, port=port, backbone=backbone, announce=announce)
