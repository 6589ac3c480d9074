"""`atoms`: a procedure file for any operation, from its phase names."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from alf_surg.core.errors import AlfSurgError
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.paper.atoms.ask import ask
from alf_surg.paper.atoms.chat import open_chat
from alf_surg.paper.atoms.prompt import Question

CREDIT = "model-written; not reviewed by a clinician; by "


def atoms(
    operation: str,
    phases: Sequence[str],
    out: str | os.PathLike[str],
    *,
    instruments: Mapping[str, str] | None = None,
    targets: Mapping[str, str] | None = None,
    ordered: bool = True,
    model: str | None = None,
    endpoint: str | None = None,
    provider: str | None = None,
    attempts: int = 8,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Procedure:
    """Have a language model write each phase's atomic actions, and save the procedure to `out`.

    `instruments` and `targets` map a phase's name to a few words; the name `""` stands for every other phase.
    Finished phases wait in `<out>.unfinished`, so that the same call goes on where a failed one stopped.
    """
    out, draft = Path(out), Path(f"{out}.unfinished")
    if out.is_dir() or (out.exists() and not overwrite):
        raise AlfSurgError(f"{out}: already exists. Choose another name, or replace a file with --overwrite.")
    if attempts < 1:
        raise AlfSurgError("--attempts must be at least 1.")
    fields = {"name": operation, "ordered": ordered, "phases": [{"name": name} for name in phases]}
    procedure = _resume(Procedure.parse(fields, out), draft)
    tools, tissues = _for_each_phase(instruments or {}, procedure), _for_each_phase(targets or {}, procedure)
    chat = open_chat(model, endpoint, provider)
    try:
        for done, phase in enumerate(procedure.phases):
            progress("Writing actions", done, len(phases))
            if not phase.atoms:
                question = Question(operation, phase.name, tools[phase.name], tissues[phase.name])
                actions = ask(chat, question, attempts=attempts, seed=seed)
                procedure = _credit(_with_atoms(procedure, {phase.name: actions}), chat.name)
                procedure.save(draft)
    except AlfSurgError as error:
        if draft.exists():
            raise AlfSurgError(f"{error} Finished phases are kept in {draft}; run again to go on.") from error
        raise
    progress("Writing actions", len(phases), len(phases))
    procedure.save(out)
    draft.unlink(missing_ok=True)
    return procedure


def _resume(procedure: Procedure, draft: Path) -> Procedure:
    if not draft.exists():
        return procedure
    earlier = Procedure.load(draft)
    if earlier.name != procedure.name:
        raise AlfSurgError(f"{draft}: holds unfinished work on {earlier.name!r}. Remove it or choose another --out.")
    finished = {phase.name: phase.atoms for phase in earlier.phases}
    return _with_atoms(procedure, finished).model_copy(update={"written_by": earlier.written_by})


def _for_each_phase(hints: Mapping[str, str], procedure: Procedure) -> dict[str, str]:
    if unknown := [name for name in hints if name and not procedure.find(name)]:
        raise AlfSurgError(f"{unknown[0]!r} is not one of the phases. Did you mean {procedure.nearest(unknown[0])!r}?")
    own = {procedure.find(name): text for name, text in hints.items()}
    return {name: own.get(name, hints.get("", "")) for name in procedure.names}


def _with_atoms(procedure: Procedure, actions: Mapping[str, tuple[str, ...]]) -> Procedure:
    phases = (phase.model_copy(update={"atoms": actions.get(phase.name, phase.atoms)}) for phase in procedure.phases)
    return procedure.model_copy(update={"phases": tuple(phases)})


def _credit(procedure: Procedure, model: str) -> Procedure:
    models = dict.fromkeys([*procedure.written_by.removeprefix(CREDIT).split(", "), model])
    return procedure.model_copy(update={"written_by": CREDIT + ", ".join(filter(None, models))})
