"""`alf-surg push`."""

from typing import Annotated

from typer import Argument, Option

from alf_surg.cli import console

Public = Annotated[bool, Option("--public", help="Let anyone see it. Also needed if the repository is public already.")]


def push(
    adapter: Annotated[str, Argument(help="The adapter's folder.")],
    repo: Annotated[str, Argument(help="Where it goes, such as hospital/my-site.")],
    public: Public = False,
) -> None:
    """Upload an adapter and its card to the Hugging Face Hub, privately unless you say --public."""
    from alf_surg.api import push as api

    url = api.push(adapter, repo, private=not public)
    console.out.print(f"Pushed {'' if public else 'privately '}to {url}")
