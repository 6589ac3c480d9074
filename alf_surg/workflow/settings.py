"""Every number that shapes the whole-operation model's result. An adapter stores its own, so they can be retuned."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=1024)]
Paces = Annotated[tuple[Positive, ...], Field(max_length=8)]
Stages = Annotated[int, Field(ge=1, le=8)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def faster(self, factor: float) -> Self:
        """The same for steps that go by this many times as fast."""
        times = {name: value / factor for name, value in self if name.endswith(("_seconds", "_noise"))}
        parts = {name: value.faster(factor) for name, value in self if isinstance(value, _Settings)}
        return self.model_copy(update=times | parts)


class OrderSettings(_Settings):
    """Round figures for "often", "seldom" and "hardly ever". None was counted on a data set."""

    swapped: Share = 0.25
    optional_left_out: Share = 0.2
    required_left_out: Share = 0.01
    interrupted: Share = 0.1
    """The weight of going to a phase that is possible at any time."""
    returned: Share = 1e-3
    """Of going back to a phase that has just been left."""
    unforeseen: Share = 1e-5
    """Of any other move, so that strong evidence can always overrule the order."""
    file_worth: Positive = 16.0
    """How many recordings the procedure file counts as, where the labels do not contradict it."""
    guess_worth: Positive = 0.1
    """And where they do, or where it gives no order."""
    place_spread: Positive = 0.07
    """How far a label's place in its recording, as a share of it, strays between operations."""
    touching_seconds: float = 10.0


class DistributionSettings(_Settings):
    """Distances from the nearest phase's mean are in units of the site's variance."""

    outlier: Positive = 6.0
    """A frame this far out is not of the inside of a body at all."""
    recording: Positive = 1.3
    """A long recording is out of distribution if its median frame is this far out."""
    glimpse: Positive = 1.9
    """The same for a moment's worth, which may be one odd view."""
    glimpse_seconds: Positive = 300.0
    stalled: float = 0.02
    """Or if, for half an operation's length, its view drifts by less than this."""
    memory_seconds: Positive = 300.0
    """How far back a stream is judged."""
    stream_share: Share = 0.75
    """How much of that must be far out."""


class TrainingSettings(_Settings):
    tempers: tuple[Positive, ...] = (0.15, 0.4, 1.0, 1.0)
    """One for each round of self-training. The first scorer knows the labels alone, so it is believed less."""
    folds: Count = 4
    label_share: Share = 0.25
    """How much of each phase its labelled cells make up, however few they are beside the guessed ones."""
    lenience: Positive = 1.5
    """Means of a few labelled cells lie this much further from everything than self-training's will."""
    max_rows: int = 20_000
    """About this many cells teach the scorer, evenly spread. More change it little."""
    whole_phase_seconds: Positive = 120.0
    """A recording with this much time for each phase is taken to be a whole operation."""
    usual_phase_seconds: Positive = 300.0
    """Stands in until a whole operation has been seen."""
    flicker_seconds: Positive = 30.0
    """Noise for each unit of the scores' variance that is flicker, where no whole operation shows the noise."""
    lengths_trust: Share = 0.5
    """How far guesses between sparse labels can overrule the procedure's usual lengths. Labelled time does in full."""
    pattern_trust: Share = 0.6
    """How far the scores that each phase gave in fitting are expected of it, and not a rise in its own score alone."""
    label_worth: Positive = 1.5
    """In nats: how much a labelled stretch counts while it is being checked against the others."""
    contradicted_below: Share = 0.15
    """A stretch whose own phase is then less likely than this is named, and left out."""


class ErrorSettings(_Settings):
    """Variances of the errors of a score whose own variance is one, on recordings that its scorer has not seen."""

    share: Share = 1.0
    """How much is left to this model of them, if scores are noisy. The rest takes their error to be steady."""
    flicker: Positive = 1.0
    """In one cell."""
    view: Positive = 0.25
    view_seconds: Positive = 20.0
    scene: Positive = 0.15
    scene_seconds: Positive = 300.0
    degrees_of_freedom: Positive = 50.0
    jump: Positive = 0.8
    """How much of a change of phase shows at once. Phases blend into each other."""
    temper: Positive = 1.1


class DriftSettings(ErrorSettings):
    """For a finished recording, whose own offset and scale are taken out first."""

    share: Share = 0.7
    """In an operation of usual length. The steady reading's part shrinks as the operation gets longer."""
    flicker: Positive = 0.35
    view: Positive = 0.5
    view_seconds: Positive = 12.0
    scene: Positive = 0.2
    scene_seconds: Positive = 400.0
    jump: Positive = 0.6
    temper: Positive = 0.8
    cut: Share = 0.15
    signal: Positive = 1.8
    """How far a standardized score rises in its phase, on the whole."""
    own_weight: float = 0.3
    """Of a scorer fitted on the recording itself."""
    own_penalty: Positive = 0.03


class RestartSettings(_Settings):
    least_gain: Positive = 0.5
    """What a second pass through the order must add to the standardized scores, for each cell of the shorter side."""
    part_gain: Positive = 0.9
    part_share: Share = 0.2
    """The gain, and the least share of the usual length, for part of an operation beyond a break."""
    least_contrast: Positive = 0.48
    """How far the phases must stand out on either side."""
    faint_share: Share = 0.17
    """And the fainter half of them, against the clearer."""
    brief_seconds: float = 60.0
    brief_share: Share = 0.85
    """With phases that brief, two passes in order must explain this much of what the scores show."""
    change_weight: float = 8.0
    """How much a sudden change of looks counts in placing it, beside the order of the scores."""
    link_weight: float = 3.0
    """And a lack of cells that look alike on its two sides."""


class OnlineSettings(_Settings):
    late_start: Share = 0.005
    """The probability that a stream joins an operation under way."""
    drift: ErrorSettings = ErrorSettings()
    offset: float = 0.5
    """The variance of the error that lasts the whole operation."""
    shrinkage: float = 0.5
    gain: Positive = 1.0
    """Steady evidence counts this much more than offline. An answer that waits to be sure is wrong while it waits."""
    score_error: float = 0.0
    paces: Paces = (0.8, 1.0, 2.2)
    stages: Stages = 5
    """With no future to go by, lengths count for more. So they are held tighter, if the procedure gives them."""
    brevity: float = 0.2
    """The power of a phase's share that divides its belief, so that a brief phase is shown before it is over."""
    return_seconds: float = 20.0
    """Seconds of certainty that it takes to show a phase a second time. A third time takes four times as many."""


class WordSettings(_Settings):
    count: Annotated[int, Field(ge=1, le=8192)] = 1024
    directions: Count = 128
    """How many principal directions of the patch tokens are kept."""
    whitening: float = 0.3
    """Each is divided by its variance to this power. At 0.5, faint directions count as much as the strongest."""
    sample: int = 30_000
    """Patches to cluster."""
    rounds: Count = 4
    least_frames: Count = 8
    """A word is a mean over patches of at least this many frames, or it is dropped."""


class RidgeSettings(_Settings):
    penalty: Positive = 1.5e-3
    """Of the features' total variance."""
    prototype_share: float = 0.3
    """How much plain likeness to each phase's mean is added. Ridge alone leans on faint directions."""
    drift_weight: float = 3.0
    """How much more than flicker the scorer avoids what drifts within a phase."""
    rank: Count = 128
    """How many directions of the covariance are kept for another site to start from."""


class HMMSettings(_Settings):
    cell_seconds: Positive = 4.0
    """Frames closer than this show much the same, and the briefest phases still get several cells."""
    min_cells: Count = 120
    """A short recording may have short phases, so its cells are shorter."""
    many_cells: Annotated[int, Field(ge=1)] = 1200
    """Beyond this, the number of cells grows only with the root of a recording's length."""
    step_seconds: float = 0.0
    """If steps are brief or repeat, about how long one lasts. Their order and lengths are then learnt from guesses."""
    paces: Paces = (0.3, 1.0, 3.0)
    """A short, a usual and a long stay, as multiples of the phase's usual length."""
    pace_shares: tuple[Share, ...] = (0.3, 0.55, 0.15)
    stages: Stages = 2
    elasticity: float = 2.5
    """A longer operation's extra time is shared by this power of the phases' usual lengths."""

    # Emissions
    drift_seconds: Positive = 60.0
    """Noise is measured on stretches this long, which is about how long one view lasts."""
    least_noise: Positive = 0.1
    """In squared signals times seconds: even spotless scores take a moment to prove a change."""
    worst_margin: Positive = 2.0
    """No score counts as more than this many signals behind the best, so one odd view cannot outweigh many."""
    seen_seconds: Positive = 120.0
    """A phase tells half of what it can about the recording's offset once it has lasted this long."""
    peak_seconds: Positive = 20.0
    """A phase's own signal counts as much as the common one once it has lasted this long."""
    prior_weight: float = 0.15
    """Score for each e-fold of a phase's share: a doubtful frame leans to the phases that last long."""

    # A finished recording, read as a whole operation and as an excerpt
    passes: Count = 3
    whole_cut: Share = 0.01
    """Even a recording of about the usual length may start late or end early."""
    excerpt_shrinkage: float = 2.0
    even_share: Share = 0.2
    """A recording this share of the usual length is as likely whole as not, before its scores are heard."""
    full_share: Share = 0.9
    """From this share on, only very clear scores can make it an excerpt."""
    surely_whole: Positive = 1.0
    """And from this one, nothing can."""
    length_weight: float = 4.0
    fit_seconds: Positive = 300.0
    """The two readings are compared over this much time, since on a long recording their errors add up too."""

    # Confidence
    ensemble: Count = 8
    score_error: float = 0.28
    """How far a phase's score may be off throughout a recording, given many labels. With few, its variance doubles."""
    ensemble_temper: Positive = 0.7
    """A signal-to-noise ratio that was measured against the decoder's own beliefs is too high."""
    unusually_long: Positive = 1.65
    """Beyond this many usual lengths an operation went otherwise than the site's, and its intervals widen."""
    out_of_place: Share = 0.15
    """The confidence that a phase loses where order and length alone would never put it, unless scores are clear."""
    unsupported: Share = 0.07
    """And where the scores of the last and next moments, taken alone, point to another."""
    draws: Count = 200
    present_share: Share = 0.6
    """A phase that is in more of the drawn timelines than this is never dropped."""

    drift: DriftSettings = DriftSettings()
    online: OnlineSettings = OnlineSettings()
    restart: RestartSettings = RestartSettings()
    order: OrderSettings = OrderSettings()
    distribution: DistributionSettings = DistributionSettings()
    training: TrainingSettings = TrainingSettings()
