"""What an adapter's `config.json` holds."""

from dataclasses import field, replace
from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import PreTrainedConfig

from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import BackbonePin
from alf_surg.core.procedure import Procedure
from alf_surg.model.methods import METHODS
from alf_surg.model.migration import migrate_config
from alf_surg.paper.scorer import GATES
from alf_surg.stages import Method

FORMAT_VERSION = 3
LIMITS = {"fps": 1000, "chunk_frames": 256, "dim": 8192, "first_stride": 16, "refinements": 16}
WEAK_F1 = 50
_FITTED = ("shots", "operations", "estimate", "ignored_exclusions", "endoscopic", "weights_sha256")


def as_range(ends: list[float] | None) -> str:
    return "-" if ends is None else f"{ends[0]:.0f} to {ends[1]:.0f}"


@strict
class AlfSurgConfig(PreTrainedConfig):
    """An adapter's phases, backbone and settings. It never holds a path or a recording's name."""

    model_type = "alf_surg"

    format_version: int = FORMAT_VERSION
    procedure: dict[str, Any] = field(default_factory=lambda: Procedure.load("cholecystectomy").to_dict())
    site: str = ""
    method: str = "workflow"
    fps: float | int = 1.0
    chunk_frames: int = 8

    modules: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By path, a class's name as `type` and its arguments: `{"decoder": {"type": "HMMDecoder"}}`. They replace the
    method's own. Saving lists them all, with every setting."""
    doubtful_below: float | int = 0.8
    """The confidence that marks a moment as doubtful."""
    interruption_seconds: float | int = 60.0
    """Excluded time up to this long, and up to a tenth of the operation, stays inside its phase."""
    label_reach_seconds: float | int = 750.0
    """How far a label that contradicts the scores corrects those of the frames that look like its own."""
    first_stride: int = 2
    """The first pass over a video file takes one frame for about this many that the decoder needs."""
    refinements: int = 4
    """How often at most frames are added to it: around each change, and where confidence is below `refine_below`."""
    refine_below: float | int = 0.6

    feature_spec: dict[str, Any] = field(default_factory=dict)
    """The fields of a `FeatureSpec`. The method chooses those that are left out."""
    dim: int = 768
    patch_dim: int = 0
    has_text: bool = True
    """False for a vision-only backbone, which switches every text path off."""

    # The paper's parts, for its ablations.
    use_attention: bool = True
    use_presence: bool = True
    use_atomic_prototypes: bool = True
    """If false, class prototypes are the shots' mean chunks."""
    use_atomic_matching: bool = True
    fixed_gates: dict[str, float | int] = field(default_factory=dict)
    """Gates held at a constant, such as `{"gate3": 0.5}`."""
    video_video_weight: float | int = 1.0
    video_text_weight: float | int = 0.3
    exclusion_weight: float | int = 1.0

    # Filled in by fitting and saving.
    shots: list[int] = field(default_factory=list)
    operations: list[int] = field(default_factory=list)
    """For each phase, how many recordings its shots came from."""
    estimate: dict[str, Any] | None = None
    """What to expect on a new operation at this site: `accuracy`, `f1` and each `phase_f1` as `[low, high]`, and the
    number of `recordings` that were left out to tell."""
    ignored_exclusions: list[str] = field(default_factory=list)
    """Kinds of picture that would be no surgery elsewhere, but that the site's labels showed as a phase."""
    endoscopic: bool = False
    """Whether the site films inside the body, so that a stream has not begun until it shows that."""
    weights_sha256: dict[str, str] = field(default_factory=dict)
    """By file."""

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        return super().from_dict(migrate_config(config_dict), **kwargs)

    def unfitted(self, **changes: Any) -> "AlfSurgConfig":
        """A copy without what fitting filled in."""
        modules = {path: one for path, one in self.modules.items() if path not in ("backbone_weights", "unused")}
        kept = {key: value for key, value in self.to_dict().items() if key not in _FITTED}
        return AlfSurgConfig.from_dict(kept | {"modules": modules} | changes)

    def __post_init__(self, **kwargs: Any) -> None:
        self.id2label = dict(enumerate(self.get_procedure().names))
        self.label2id = {name: index for index, name in self.id2label.items()}
        super().__post_init__(**kwargs)

    def validate_settings(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method is {self.method!r}, not one of {', '.join(METHODS)}")
        for name, most in LIMITS.items():
            if not 0 < getattr(self, name) <= most:
                raise ValueError(f"{name} must be above 0 and at most {most}")
        if any(gate not in GATES or not 0 <= value <= 1 for gate, value in self.fixed_gates.items()):
            raise ValueError(f"fixed_gates maps {', '.join(GATES)} to values from 0 to 1")
        str(self.features)  # refuses fields that are unknown or out of range

    def get_method(self) -> Method:
        return METHODS[self.method]

    def get_procedure(self) -> Procedure:
        return Procedure.parse(self.procedure, "The adapter's procedure")

    @property
    def phases(self) -> tuple[str, ...]:
        return tuple(phase["name"] for phase in self.procedure["phases"])

    @property
    def features(self) -> FeatureSpec:
        return replace(FeatureSpec(self.get_method().backbone, "main"), **self.feature_spec)

    @property
    def pin(self) -> BackbonePin:
        return self.features.pin

    @property
    def summary(self) -> str:
        """One line that tells this adapter from others."""
        return ", ".join(filter(None, [self.site, self.get_procedure().name, f"{self.method} method", str(self.pin)]))

    @property
    def outlook(self) -> str:
        """The estimate in words."""
        if not self.estimate:
            return (
                "Too few labels to say how well this will do. That takes most phases in at least two whole recordings, "
                "in rows without a confidence."
            )
        scores = zip(self.phases, self.estimate["phase_f1"], strict=True)
        weak = [phase for phase, f1 in scores if f1 is not None and f1[0] < WEAK_F1]
        return (
            f"Expect accuracy {as_range(self.estimate['accuracy'])} and F1 {as_range(self.estimate['f1'])} on a new "
            f"operation like these, going by {self.estimate['recordings']} recordings, each left out in turn."
            + (f" Perhaps weak, so label more of: {', '.join(weak)}." if weak else "")
        )
