"""A site adapter from a few labelled stretches."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from alf_surg.api.adapter import Adapter, AnyBackbone, as_embedder, embedder_for, load_adapter
from alf_surg.api.inputs import Footage, Labeled, bind_labels, is_split, open_footage
from alf_surg.core.arrays import Floats
from alf_surg.core.errors import AlfSurgError, require_choice, warn
from alf_surg.core.procedure import Procedure
from alf_surg.core.progress import Progress, silent
from alf_surg.core.timeline import Segment, clock, sample_times
from alf_surg.embedding.embedder import Embedder
from alf_surg.hub.pull import CONFIG, WEIGHTS
from alf_surg.labels.options import LabelOptions
from alf_surg.labels.read import Labels
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.model.copies import without_copies
from alf_surg.model.estimate import estimate_scores
from alf_surg.model.fitting import completed_config, fit_apart, new_model
from alf_surg.model.methods import METHODS
from alf_surg.model.modeling import AlfSurgForPhaseRecognition
from alf_surg.model.sampling import coarse_times
from alf_surg.stages import FitOptions
from alf_surg.study.examples import procedure_in
from alf_surg.video.frames import check_fps

if TYPE_CHECKING:
    from accelerate import Accelerator

    from alf_surg.training.adaptation import Adaptation

DECODERS = {True: {"type": "HMMDecoder"}, False: {"type": "Decoder"}}


def fit(
    videos: Footage,
    labels: "Labels | None" = None,
    *,
    out: str | os.PathLike[str] | None = None,
    procedure: Procedure | str | os.PathLike[str] | None = None,
    backbone: AnyBackbone | None = None,
    method: str | None = None,
    decoder: bool | None = None,
    config: AlfSurgConfig | None = None,
    fps: float | None = None,
    seed: int = 0,
    site: str = "",
    start_from: Adapter | None = None,
    adapt: "bool | Adaptation" = False,
    dense: bool = False,
    label_options: LabelOptions | None = None,
    steps: int | None = None,
    estimate: bool = True,
    overwrite: bool = False,
    accelerator: "Accelerator | None" = None,
    progress: Progress = silent,
) -> AlfSurgForPhaseRecognition:
    """Learn one site's phases.

    Args:
        videos: Files or folders, frames by name, or a split of our data sets. Recordings with no labels help too.
        labels: A label file or folder, a study, a DataFrame or timelines. Not needed for a split, or clips by phase.
        out: A folder to save the adapter in.
        procedure: A built-in name or a file. Without one, the phases are the labels' names.
        backbone: A Hub id, a path or an `Embedder`. The default is the method's.
        method: `workflow`, the default, uses whole operations; `paper` is ALF-Surg alone.
        decoder: Whether to decode the scores in order. The default is the method's.
        config: The modules and their settings. The other keywords overrule it.
        fps: Frames a second to look at. The default is 1, and up to 4 for steps that last seconds.
        seed: The same seed gives the same adapter.
        site: The site's name, for the card.
        start_from: Another site's adapter to add to. It sets the procedure, backbone, modules and rate.
        adapt: Also train the backbone's last blocks on these recordings, which takes minutes.
        dense: Embed every sampled frame, and not only the labelled ones and a coarse pass.
        label_options: What the label file leaves open.
        steps: Training steps of the paper's method. The default method takes none.
        estimate: Also measure the scores on left-out recordings, into `config.estimate`.
        overwrite: Replace an adapter in `out`.
        accelerator: Its processes share the work of one fit.
    """
    _check_options(out, overwrite, method, fps)
    source = _own_labels(videos) if labels is None else labels
    given = None if procedure is None else Procedure.load(procedure)
    if start_from is None:
        given = given or (None if config else procedure_in(source))
        wanted = _overruled(config or AlfSurgConfig(), method, decoder, fps)
        embedder = cache(lambda: embedder_of(wanted, backbone))
        recordings = open_footage(videos, embedder)
        labeled = bind_labels(recordings, source, given, label_options)
        if config and not given and all(map(config.get_procedure().find, labeled.shown)):
            labeled = bind_labels(recordings, source, config.get_procedure(), label_options)
        wanted = completed_config(wanted, _taught_procedure(labeled), embedder())
        lengths = [recording.duration for recording in labeled.recordings]
        start = new_model(
            wanted.get_method().suited(wanted, labeled.labels, lengths, config.fps if config and not fps else fps),
            seed,
        )
    else:
        start = load_adapter(start_from)
        _check_agrees(start.config, given, method=method, fps=fps, decoder=decoder, config=config)
        embedder = cache(lambda: embedder_for(start, backbone))
        labeled = bind_labels(open_footage(videos, embedder), source, start.config.get_procedure(), label_options)

    labeled = labeled.with_fewer_unlabeled()
    if adapt:
        from alf_surg.api.adapt import adapted, check_adaptable  # imports Accelerate

        check_adaptable(start, labeled, embedder())
    operations = without_copies(labeled.embed(embedder(), times_to_fit(start, labeled, dense), accelerator, progress))
    options = FitOptions(embedder().embed_texts, seed, steps, accelerator, progress, cache(_name_contradicted))
    frozen, operations = fit_apart(start, operations, options)
    model = adapted(start, frozen, labeled, operations, embedder(), options, adapt) if adapt else frozen
    model.config.site = site or (config.site if config else "")
    # The estimate is the frozen backbone's, since an adapted one has seen every recording.
    model.config.estimate = estimate_scores(start, operations, options, frozen.features) if estimate else None
    if out is not None and (accelerator is None or accelerator.is_main_process):
        model.save_pretrained(out)
    return model


def times_to_fit(model: AlfSurgForPhaseRecognition, labeled: Labeled, dense: bool = False) -> list[Floats]:
    """For each recording: the labelled times that the method asks for and, if it learns from them, the others."""
    method = model.config.get_method()
    times = method.labeled_times(model.config, labeled.labels)
    if method.learns_from_unlabeled or model.decoder.learns:
        lengths = (recording.duration for recording in labeled.recordings)
        rest = (sample_times(length, model.config.fps) if dense else coarse_times(model, length) for length in lengths)
        times = list(map(np.append, times, rest))
    return list(map(np.unique, times))


def _overruled(config: AlfSurgConfig, method: str | None, decoder: bool | None, fps: float | None) -> AlfSurgConfig:
    modules = config.modules if method in (None, config.method) else {}
    modules = modules | ({} if decoder is None else {"decoder": DECODERS[decoder]})
    return config.unfitted(method=method or config.method, fps=float(fps or config.fps), modules=modules)


def embedder_of(config: AlfSurgConfig, backbone: AnyBackbone | None) -> Embedder:
    """The method's features of the backbone, but for what the config says of them."""
    embedder = as_embedder(backbone or (config.pin if "revision" in config.feature_spec else config.pin.id))
    asked = {key: value for key, value in config.feature_spec.items() if key in ("layer", "size", "patches")}
    return embedder.using(replace(config.get_method().feature_spec(embedder), **asked))


def _taught_procedure(labeled: Labeled) -> Procedure:
    """The procedure without the phases that have no example, of which the user is told."""
    if len(shown := labeled.shown) < 2:
        raise AlfSurgError(f"Only {shown.pop()} is labelled, but fitting needs at least two phases.")
    if missing := [name for name in labeled.procedure.names if name not in shown]:
        warn(f"Left out, since the labels have no example: {', '.join(missing)}.")
    return labeled.procedure.keep(shown)


def _name_contradicted(video: str, row: Segment, seems: str) -> None:
    warn(
        f"{video}, {clock(row.start)} to {clock(row.end)}: labelled {row.phase}, but by the other labels it is "
        f"{seems}. The fit leaves this row out. Look at it again."
    )


def _check_options(out: str | os.PathLike[str] | None, overwrite: bool, method: str | None, fps: float | None) -> None:
    if method is not None:
        require_choice("method", method, METHODS)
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


def _check_agrees(kept: AlfSurgConfig, procedure: Procedure | None, **options: object) -> None:
    """An adapter that is added to keeps its settings, so the user may repeat them but not change them."""
    for option, given in options.items():
        if given is not None and given != getattr(kept, option, None):
            raise AlfSurgError(f"The adapter to start from has its own --{option}. Leave it out.")
    if procedure and not all(map(procedure.find, kept.phases)):
        raise AlfSurgError(f"The adapter to start from has other phases than --procedure: {', '.join(kept.phases)}.")


def _own_labels(videos: Footage) -> Labels:
    """Without labels, the videos must be a split, or one folder of clips by phase."""
    (only,) = videos if isinstance(videos, list | tuple) and len(videos) == 1 else [videos]
    if not is_split(only) and not (isinstance(only, str | os.PathLike) and Path(only).is_dir()):
        raise AlfSurgError("No labels were given. Give --labels, or one folder of clips with a subfolder a phase.")
    return only
