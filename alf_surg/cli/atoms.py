"""`alf-surg atoms`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alf_surg.cli import console


def atoms(
    operation: Annotated[str, Argument(help='Its name, such as "laparoscopic appendectomy".')],
    phases: Annotated[list[str], Argument(help="The phases' names, in their usual order.")],
    out: Annotated[Path, Option(help="The procedure file to write.")],
    instruments: Annotated[
        list[str] | None, Option(help='"PHASE=grasper, hook", or without PHASE= for every phase. Repeatable.')
    ] = None,
    targets: Annotated[list[str] | None, Option(help="What they act on, written like --instruments.")] = None,
    ordered: Annotated[bool, Option("--ordered/--unordered", help="Whether the phases have a usual order.")] = True,
    model: Annotated[
        str | None,
        Option(help="A chat model's Hub id or folder; or its name at the endpoint.", show_default="Qwen3-4B"),
    ] = None,
    endpoint: Annotated[
        str | None, Option(help="Ask this OpenAI-compatible address, with the key in ALF_SURG_API_KEY.")
    ] = None,
    provider: Annotated[str | None, Option(help="Ask this inference provider of the Hugging Face Hub.")] = None,
    attempts: Annotated[int, Option(min=1, max=100, help="How often to ask for one phase.")] = 8,
    seed: int = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Write a procedure file from phase names, with a language model that runs here unless you name a server."""
    from alf_surg.api import atoms as api

    with console.progress_bars() as progress:
        procedure = api.atoms(
            operation,
            phases,
            out,
            instruments=_by_phase(instruments or []),
            targets=_by_phase(targets or []),
            ordered=ordered,
            model=model,
            endpoint=endpoint,
            provider=provider,
            attempts=attempts,
            seed=seed,
            overwrite=overwrite,
            progress=progress,
        )
    for phase in procedure.phases:
        console.out.print(phase.name, style="bold")
        console.out.print("\n".join(f"  {number}. {action}" for number, action in enumerate(phase.atoms, start=1)))
    console.out.print(f"\nWrote {out}. A model wrote these actions: have a surgeon read them, then use --procedure.")


def _by_phase(hints: list[str]) -> dict[str, str]:
    gathered: dict[str, list[str]] = {}
    for hint in hints:
        phase, _, text = hint.rpartition("=")
        gathered.setdefault(phase.strip(), []).append(text.strip())
    return {phase: ", ".join(texts) for phase, texts in gathered.items()}
