"""`alf-surg app`."""

from typing import Annotated

from typer import Argument, Option

from alf_surg.cli import console


def app(
    adapter: Annotated[str | None, Argument(help="A folder or Hub id to have chosen at the start.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, show_default="the first free one from 7860")] = None,
    backbone: Annotated[
        str | None, Option(help="The backbone to teach with, or where an adapter's local backbone lies.")
    ] = None,
) -> None:
    """Recognise and teach in the browser. Only this machine can reach the app."""
    from alf_surg.app.server import serve

    serve(adapter, port=port, backbone=backbone, announce=lambda url: console.out.print(f"Open {url}  (Ctrl+C stops)"))
