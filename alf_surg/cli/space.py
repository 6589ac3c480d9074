"""`alf-surg space`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alf_surg.cli import console
from alf_surg.cli.push import Public
from alf_surg.core.pin import DEFAULT_BACKBONE


def space(
    repo: Annotated[str | None, Argument(help="The Space to upload to, such as hospital/phases.")] = None,
    out: Annotated[Path | None, Option(help="Write the Space into this new folder.")] = None,
    backbone: Annotated[
        list[str] | None, Option(help="A backbone that it may load. Repeatable.", show_default=DEFAULT_BACKBONE)
    ] = None,
    adapter: Annotated[list[str] | None, Option(help="A public adapter to offer visitors. Repeatable.")] = None,
    settings: Annotated[Path | None, Option(help="An edited settings.json, to change the limits.")] = None,
    public: Public = False,
) -> None:
    """Assemble the app as a Hugging Face Space, with this package inside, and upload it."""
    from alf_surg.api import space as api

    place = api.space(
        repo, out=out, backbones=backbone or (), adapters=adapter or (), settings=settings, private=not public
    )
    console.out.print(f"The Space is at {place}")
