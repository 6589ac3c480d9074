"""An adapter's model card, made from its config alone. The config holds no frame, file name or path."""

import html
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from huggingface_hub import EvalResult, ModelCardData

from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import BackbonePin
from alf_surg.core.procedure import Procedure

TAG = "alf-surg"
TASK = "surgical-phase-recognition"
"""Our pipeline's. It is no `pipeline_tag`, since the Hub knows no such task and its own would not load an adapter."""
TEMPLATE = Path(__file__).with_name("templates") / "adapter.md"
METRICS = {"accuracy": "Accuracy (%)", "f1": "Macro F1 (%)"}
FEW_OPERATIONS = 3
NON_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial|research|academic|apple-amlr|deepfloyd", re.IGNORECASE)
"""In the Hub's name for a licence, or in the name that a card gives to its `other` one."""


def render_card(config: Mapping[str, Any], repo_id: str | None = None, tags: Sequence[str] = ()) -> str:
    """The card's Markdown, with its metadata. Every value in the text is escaped, so users' names stay text."""
    procedure, pin = _procedure(config), pin_of(config)
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"text": as_text, "code": as_code}
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        metadata=_metadata(config, repo_id, tags).to_yaml(),
        config=config,
        procedure=procedure,
        pin=pin,
        non_commercial=bool(NON_COMMERCIAL.search(pin.license)),
        shots=_by_phase(config, config["shots"]),
        operations=_by_phase(config, config["operations"]),
        estimate=config.get("estimate"),
        phase_f1=_by_phase(config, (config.get("estimate") or {}).get("phase_f1", ())),
        exposure=exposure(config),
        adapted=_is_adapted(config),
        repo_id=repo_id or "hospital/my-site",
    )


def exposure(config: Mapping[str, Any]) -> str:
    """How few operations a phase was averaged over, which is how close the weights come to one patient's video."""
    operations = {phase: count for phase, count in _by_phase(config, config["operations"]).items() if count}
    if not operations:
        return "No phase of this adapter was learnt from video."
    fewest = min(operations.values())
    phases = [phase for phase, count in operations.items() if count == fewest]
    who = "Every phase was" if len(phases) == len(config["operations"]) else f"{', '.join(phases)}:"
    counted = f"{who} averaged over {'only ' * (fewest < FEW_OPERATIONS)}{fewest} operation{'s' * (fewest > 1)}"
    if _is_adapted(config):
        counted = (
            f"It holds backbone weights that were trained on patients' video, and may have memorised some. {counted}"
        )
    if fewest == 1:
        return f"{counted}. Such a prototype is nearly one patient's clip: share it only as you would share the clip."
    return f"{counted}. The weights hold averages of patients' video embeddings, and no frames."


def pin_of(config: Mapping[str, Any]) -> BackbonePin:
    return FeatureSpec(**config["feature_spec"]).pin


def slug(name: str) -> str:
    """A name as it stands in tags and metadata."""
    return re.sub(r"[\W_]+", "-", name.casefold()).strip("-")


def as_text(value: object) -> str:
    """One line of Markdown that shows `value` as it is: no tag, link, emphasis, formula or table cell."""
    line = html.escape(" ".join(str(value).split()), quote=False)
    return re.sub(r"[\\`*_\[\]{}|~#$@]|:(?=//)|(?<=www)\.|^[-+=]", r"\\\g<0>", line)


def as_code(value: object) -> str:
    """An identifier, fit to stand between backticks or in a Python string."""
    return re.sub(r"[^\w./:@-]", "", str(value))


def _is_adapted(config: Mapping[str, Any]) -> bool:
    return bool(config.get("feature_spec", {}).get("tuned"))


def _procedure(config: Mapping[str, Any]) -> Procedure:
    return Procedure.parse(config["procedure"], "The adapter's config")


def _by_phase(config: Mapping[str, Any], values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(_procedure(config).names, values, strict=False))


def _license(pin: BackbonePin) -> dict[str, Any]:
    """A licence that the Hub does not list is `other`, and needs a name and a link."""
    kind, _, name = pin.license.partition(":")
    if kind != "other":
        return {"license": kind}
    link = f"https://huggingface.co/{pin.id}" if pin.on_hub else "README.md"
    name = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-") or "backbone-license"
    return {"license": kind, "license_name": name, "license_link": link}


def _metadata(config: Mapping[str, Any], repo_id: str | None, tags: Sequence[str]) -> ModelCardData:
    pin, procedure, site = pin_of(config), slug(_procedure(config).name) or "custom", slug(config["site"])
    results = [
        EvalResult(
            task_type=TASK,
            task_name="Surgical phase recognition",
            dataset_type="private",
            dataset_name="Expected at the site itself, going by recordings left out of the fit",
            metric_type=metric,
            metric_name=f"{name}, the low end of its range",
            metric_value=config["estimate"][metric][0],
        )
        for metric, name in METRICS.items()
        if config.get("estimate")
    ]
    return ModelCardData(
        library_name=TAG,
        **_license(pin),
        base_model=pin.id if pin.on_hub else None,
        base_model_relation="adapter" if pin.on_hub else None,
        tags=[tag for tag in (TAG, TASK, "few-shot", "medical", procedure, site, *tags) if tag],
        model_name=repo_id or f"{TAG}-{procedure}" if results else None,
        eval_results=results or None,
        procedure=procedure,
        site=site or None,
        backbone=pin.id,
    )
