"""Every number that shapes the whole-operation model's result. An adapter stores its own, so they can be retuned."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=1024)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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
    file_worth: Positive = 4.0
    """How many recordings the procedure file counts as, where the labels do not contradict it."""
    guess_worth: Positive = 0.1
    """And where they do, or where it gives no order."""
    touching_seconds: float = 10.0


class DistributionSettings(_Settings):
    """Distances from the nearest phase's mean are in units of the site's variance."""

    outlier: Positive = 6.0
    """A frame this far out is not of the inside of a body at all."""
    recording: Positive = 1.45
    """A long recording is out of distribution if its median frame is this far out."""
    glimpse: Positive = 2.0
    """The same for a moment's worth, which may be one odd view."""
    glimpse_seconds: Positive = 300.0
    stalled: float = 0.02
    """Or if, for half an operation's length, its view drifts by less than this."""
    memory_seconds: Positive = 300.0
    """How far back a stream is judged."""
    stream_share: Share = 0.75
    """How much of that must be far out."""


class TrainingSettings(_Settings):
    tempers: tuple[Positive, ...] = (0.3, 1.0, 1.0)
    """One for each round of self-training. The first scorer knows the labels alone, so it is believed less."""
    folds: Count = 4
    label_share: Share = 0.4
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


class RidgeSettings(_Settings):
    penalty: Positive = 7e-4
    """Of the features' total variance."""
    prototype_share: float = 0.3
    """How much plain likeness to each phase's mean is added. Ridge alone leans on faint directions."""
    rank: Count = 128
    """How many directions of the covariance are kept for another site to start from."""


class HMMSettings(_Settings):
    cell_seconds: Positive = 4.0
    """Frames closer than this show much the same, and the briefest phases still get several cells."""
    min_cells: Count = 120
    """A short recording may have short phases, so its cells are shorter."""
    paces: Annotated[tuple[Positive, ...], Field(max_length=16)] = (0.25, 1.0, 4.0)
    """A short, a usual and a long stay, as multiples of the phase's usual length."""
    pace_shares: tuple[Share, ...] = (0.3, 0.55, 0.15)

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
    prior_weight: float = 0.3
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
    length_weight: float = 4.0
    fit_seconds: Positive = 300.0
    """The two readings are compared over this much time, since on a long recording their errors add up too."""

    # Confidence
    ensemble: Count = 16
    score_error: float = 0.28
    """How far a phase's score may be off throughout a recording, given many labels. With few, its variance doubles."""
    ensemble_temper: Positive = 0.7
    """A signal-to-noise ratio that was measured against the decoder's own beliefs is too high."""
    out_of_place: Share = 0.2
    """The confidence that a phase loses where order and length alone would never put it, unless scores are clear."""

    # Online
    late_start: Share = 0.05
    """The probability that a stream joins an operation under way."""
    online_shrinkage: float = 0.5
    online_gain: Positive = 2.0
    """Evidence counts this much more than offline. A live answer that waits to be sure is wrong while it waits."""

    order: OrderSettings = OrderSettings()
    distribution: DistributionSettings = DistributionSettings()
    training: TrainingSettings = TrainingSettings()
