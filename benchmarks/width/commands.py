"""Commands, each as a whole process."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks.width.inputs import Inputs
from benchmarks.width.servers import chat_endpoint
from benchmarks.width.sizes import ARCHIVE, BRIEF, LABELED, LONG, MANY_MARKS, MANY_PHASES, PAIR, SHORT, Size
from benchmarks.width.table import Row, Some, Work

ALF_SURG = (sys.executable, "-m", "alf_surg")
Words = Sequence[object]


def rows(inputs: Inputs) -> Iterator[Row]:
    yield _row("--help", lambda _: [], "")
    yield _row("demo", lambda _: ["--out", inputs.out(), "--backbone", inputs.tiny], "cold")
    yield from _looking_over(inputs)
    yield from _daily_work(inputs)
    yield from _sharing(inputs)
    yield from _research(inputs)


def _looking_over(inputs: Inputs) -> Iterator[Row]:
    def labels(size: Size) -> Words:
        return [inputs.site(size).labels, "--videos", inputs.site(size).videos]

    def check(size: Size) -> Words:
        return [*_lesson(inputs, size), "--out", inputs.out().with_suffix(".jpg")]

    def score(size: Size) -> Words:
        return [inputs.site(size).truth, "--labels", inputs.site(size).truth, "--full"]

    for large in (MANY_MARKS, ARCHIVE):
        yield _row("labels", labels, SHORT, large)
    for large in (MANY_MARKS, ARCHIVE):
        yield _row("check", check, SHORT, large)
    yield _row("score --full", score, SHORT, ARCHIVE)
    yield _row("cache", lambda size: [inputs.site(size).videos], SHORT, ARCHIVE)


def _daily_work(inputs: Inputs) -> Iterator[Row]:
    def embed(backbone: object, size: Size) -> Words:
        return [inputs.site(size).videos, "--backbone", backbone]

    def suggest(size: Size) -> Words:
        return [*_lesson(inputs, size), "--backbone", inputs.backbone]

    def predict(size: Size) -> Words:
        return [inputs.adapter(size.phases), inputs.site(size).videos, "--out", inputs.out()]

    def study(size: Size) -> Words:
        _run([*ALF_SURG, "predict", *map(str, words := predict(size))])
        return words[-1:]

    yield _row("embed", partial(embed, inputs.backbone), SHORT, ARCHIVE)
    yield _row("embed --fps 0.005", partial(embed, inputs.tiny), SHORT, ARCHIVE, note=", cold")
    yield _row("suggest", suggest, BRIEF, ARCHIVE)
    yield _row("fit", lambda size: [*suggest(size), "--out", inputs.out()], SHORT, ARCHIVE)
    for large in (LONG, ARCHIVE):
        yield _row("predict", predict, SHORT, large)
    yield _row("report", study, SHORT, ARCHIVE)
    yield _row("clips", lambda size: [*study(size), "--out", inputs.out(), "--phase", "Step 1"], SHORT, LABELED)
    yield Row("`app`, until it listens", lambda size: partial(_start_app, inputs.adapter(size.phases)), SHORT)


def _sharing(inputs: Inputs) -> Iterator[Row]:
    def listing(shared: Some) -> Words:
        inputs.hub.repos.clear()
        for number in range(shared.number):
            inputs.hub.add(f"tester/site-{number}", inputs.adapter(SHORT.phases))
        return []

    def ranking(shared: Some) -> Words:
        return [*listing(shared), inputs.site(SHORT).videos, "--labels", inputs.site(SHORT).truth]

    def atoms(endpoint: str, phases: Some) -> Words:
        names = [f"Step {number}" for number in range(phases.number)]
        return ["appendectomy", *names, "--out", inputs.out(), "--endpoint", endpoint, "--model", "stand-in"]

    yield _row("push", lambda size: [inputs.adapter(size.phases), f"tester/of-{size.phases}"], SHORT, MANY_PHASES)
    yield _row("adapters", listing, Some(1, "adapters"), Some(20, "adapters"))
    yield _row("adapters", ranking, Some(1, "adapters"), Some(20, "adapters"), note=", ranked on 30 s")
    yield _row("space", lambda _: ["tester/phases"], "")
    with chat_endpoint() as endpoint:
        yield _row("atoms", partial(atoms, endpoint), Some(3, "phases"), Some(50, "phases"))


def _research(inputs: Inputs) -> Iterator[Row]:
    def evaluate(size: Size) -> Words:
        site = inputs.site(size)
        return [site.folder, "--procedure", site.procedure, "--backbone", inputs.backbone, "--out", inputs.out()]

    def pretrain(size: Size) -> Words:
        return [inputs.site(size).videos, "--teacher", inputs.tiny, "--out", inputs.out()]

    def finetune(size: Size) -> Words:
        return [inputs.site(size).folder, "--size", "tiny", "--out", inputs.out()]

    yield _row("evaluate --shots 1 --support-sets 1 --folds 1", evaluate, PAIR, LABELED)
    yield _row("pretrain --steps 2", pretrain, SHORT, ARCHIVE)
    yield _row("finetune classification --steps 2", finetune, PAIR, ARCHIVE)


def _lesson(inputs: Inputs, size: Size) -> Words:
    site = inputs.site(size)
    return [site.videos, "--labels", site.labels, "--procedure", site.procedure]


def _row(command: str, words: Callable[..., Words], small: object, large: object = None, note: str = "") -> Row:
    def prepare(size: object) -> Work:
        return partial(_run, [*ALF_SURG, *command.split(), *map(str, words(size))])

    return Row(f"`{command}`{note}", prepare, small, large)


def _run(command: list[str]) -> None:
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")


def _start_app(adapter: object) -> None:
    with subprocess.Popen([*ALF_SURG, "app", str(adapter)], stdout=subprocess.PIPE, text=True) as app:
        announced = app.stdout.readline()
        app.kill()
    if not announced.startswith("Open"):
        raise RuntimeError("The app did not start.")
