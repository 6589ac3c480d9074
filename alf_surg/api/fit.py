"""A site adapter from a few labelled stretches."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from accelerate import Accelerator

from alf_surg.api.adapter import Adapter, AnyBackbone, as_embedder, embedder_for, load_adapter
from alf_surg.api.teaching import Labels, embed_lesson, fewer_unlabelled, read_lesson, taught_procedure
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.embedding.embedder import Embedder
from alf_surg.hub.pull import CONFIG, WEIGHTS
from alf_surg.labels.options import LabelOptions
from alf_surg.models.alf_surg.configuration import METHODS, AlfSurgConfig
from alf_surg.models.alf_surg.modeling import AlfSurgForPhaseRecognition
from alf_surg.training.estimate import estimate_scores, learner
from alf_surg.training.fewshot import RECIPE, extend_adapter, train_adapter
from alf_surg.video.find import Videos
from alf_surg.video.frames import check_fps

SHOT_LIMIT = 32
"""Shots a phase that the workflow method embeds at the full rate. Its coarse pass learns from all labelled time."""


def fit(
    videos: Videos,
    labels: Labels | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    procedure: Procedure | str | os.PathLike[str] | None = None,
    backbone: AnyBackbone | None = None,
    method: str | None = None,
    fps: float | None = None,
    seed: int = 0,
    site: str = "",
    start_from: Adapter | None = None,
    dense: bool = False,
    label_options: LabelOptions | None = None,
    steps: int = RECIPE.steps,
    estimate: bool = True,
    overwrite: bool = False,
    accelerator: Accelerator | None = None,
    progress: Progress = silent,
) -> AlfSurgForPhaseRecognition:
    """Teach a frozen backbone one site's phases.

    Args:
        videos: Files or folders. Recordings with no labels help too.
        labels: A label file or folder, or timelines by name. Not needed for a folder of clips by phase.
        out: A folder to save the adapter in.
        procedure: A built-in name or a file. Without one, the phases are the labels' names.
        backbone: A Hub id, a path or an `Embedder`. The default is SigLIP B/16.
        method: `workflow`, the default, uses whole operations; `paper` is ALF-Surg alone.
        fps: Frames a second to look at. The default is 1.
        seed: The same seed gives the same adapter.
        site: The site's name, for the card.
        start_from: Another site's adapter to add to. It sets the procedure, backbone, method and rate.
        dense: Embed every sampled frame, and not only the shots and a coarse pass.
        label_options: What the label file leaves open.
        steps: ALF-Surg's training steps. With the workflow method they shape the atomic matches, not the timeline.
        estimate: Also measure the scores on left-out recordings, into `config.estimate`.
        overwrite: Replace an adapter in `out`.
        accelerator: Its processes share the work of one fit.
    """
    _check_options(out, overwrite, method, fps)
    source = _only_folder(videos) if labels is None else labels
    given = None if procedure is None else Procedure.load(procedure)
    if start_from is None:
        earlier, lesson = None, read_lesson(videos, source, given, label_options)
        taught = taught_procedure(lesson, "The labels" if isinstance(source, Mapping) else source)
        embedder = as_embedder(DEFAULT_BACKBONE if backbone is None else backbone)
        config = _new_config(taught, embedder, method or "workflow", fps or 1.0)
    else:
        earlier = load_adapter(start_from)
        _check_agrees(earlier.config, given, method, fps)
        config, embedder = earlier.config, embedder_for(earlier, backbone)
        lesson = read_lesson(videos, source, config.get_procedure(), label_options)

    recipe = replace(RECIPE, steps=steps)
    limit = None if dense or config.method == "paper" else SHOT_LIMIT
    operations = embed_lesson(fewer_unlabelled(lesson), embedder, config, limit, dense, accelerator, progress)
    if earlier is None:
        model = train_adapter(
            config,
            operations,
            embedder.embed_texts,
            seed=seed,
            recipe=recipe,
            shot_limit=limit,
            accelerator=accelerator,
            progress=progress,
        )
    else:
        model = extend_adapter(earlier, operations, shot_limit=limit, progress=progress)
    learn = learner(config, partial(train_adapter, embed_texts=embedder.embed_texts, seed=seed, recipe=recipe), earlier)
    model.config.site = site
    scores = estimate and estimate_scores(operations, config.get_procedure(), learn, earlier is not None, progress)
    model.config.estimate = scores or None
    if out is not None and (accelerator is None or accelerator.is_main_process):
        model.save_pretrained(out)
    return model


def _new_config(procedure: Procedure, embedder: Embedder, method: str, fps: float) -> AlfSurgConfig:
    return AlfSurgConfig(
        procedure=procedure.to_dict(),
        method=method,
        fps=float(fps),
        backbone_id=embedder.pin.id,
        backbone_revision=embedder.pin.revision,
        backbone_license=embedder.pin.license,
        dim=embedder.dim,
        has_text=embedder.has_text,
    )


def _check_options(out: str | os.PathLike[str] | None, overwrite: bool, method: str | None, fps: float | None) -> None:
    if method not in (None, *METHODS):
        raise AlfSurgError(f"{method!r} is not a method. Choose from {', '.join(METHODS)}.")
    if fps is not None:
        check_fps(fps)
    if out is None:
        return
    if (nearest := next(path for path in (Path(out), *Path(out).absolute().parents) if path.exists())).is_file():
        raise AlfSurgError(f"{nearest}: is a file, but an adapter needs a folder.")
    if not os.access(nearest, os.W_OK):
        raise AlfSurgError(f"{nearest}: cannot be written to.")
    if not overwrite and any(Path(out, name).exists() for name in (CONFIG, WEIGHTS)):
        raise AlfSurgError(f"{out}: holds a model already. Choose another --out, or replace it with --overwrite.")


def _check_agrees(config: AlfSurgConfig, procedure: Procedure | None, method: str | None, fps: float | None) -> None:
    """An adapter that is added to keeps its settings, so the user may repeat them but not change them."""
    for option, given, kept in (("method", method, config.method), ("fps", fps, config.fps)):
        if given is not None and given != kept:
            raise AlfSurgError(f"--{option} is {given}, but the adapter to start from has {kept}. Leave it out.")
    if procedure and not all(map(procedure.find, config.phases)):
        raise AlfSurgError(f"The adapter to start from has other phases than --procedure: {', '.join(config.phases)}.")


def _only_folder(videos: Videos) -> Labels:
    """Without labels, the videos must be one folder of clips by phase."""
    paths = list(videos) if isinstance(videos, list | tuple) else [videos]
    if len(paths) != 1 or not isinstance(paths[0], str | os.PathLike) or not Path(paths[0]).is_dir():
        raise AlfSurgError("No labels were given. Give --labels, or one folder of clips with a subfolder a phase.")
    return paths[0]
