"""What `fit --adapt` gains on `long/` and `condensed/`, on the shots of `operations.py`, and how long it takes.

ALF_SURG_DATA=... python benchmarks/adapt.py [--shots 1] [--sets 5]
"""

import time
from collections.abc import Iterator
from typing import Annotated

import typer
from operations import FPS, embedded, fresh_runs, measure, operations_of, report, unfitted

from alf_surg import Embedder, fit
from alf_surg.api.adapter import embedder_for
from alf_surg.model.fitting import fit_model
from alf_surg.training.adaptation import Adaptation


def figures(base: Embedder, shots: int, seed: int, adapt: bool | Adaptation) -> Iterator[tuple[int, str, list[float]]]:
    """The backbone is adapted once. `condensed/` then gets a fit of its own, by its procedure without lengths."""
    *_, long, condensed = fresh_runs(shots, [seed])
    began = time.perf_counter()
    options = {"procedure": long.procedure, "fps": FPS, "estimate": False}
    model = fit(long.support, long.labels, backbone=base, adapt=adapt, **options)
    yield seed, "seconds to fit", [time.perf_counter() - began]
    embedder = embedder_for(model, base)
    start = unfitted(condensed.procedure, embedder)
    start.features = model.features
    for run, its_model in ((long, model), (condensed, fit_model(start, operations_of(condensed, embedder)))):
        for test in run.tests:
            yield from ((seed, *one) for one in measure(run, its_model, embedded(test, embedder), run.truth[test.name]))


def main(shots: Annotated[list[int] | None, typer.Option()] = None, sets: int = 5, first_seed: int = 130) -> None:
    base = Embedder()
    for count in shots or (1, 4):
        for adapt in (False, True):
            print(f"{count} shots, {'adapted' if adapt else 'frozen'}")
            report(one for seed in range(first_seed, first_seed + sets) for one in figures(base, count, seed, adapt))


if __name__ == "__main__":
    typer.run(main)
