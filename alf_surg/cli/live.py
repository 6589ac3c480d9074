"""`alf-surg live`."""

import json
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from alf_surg.cli.console import err, out

if TYPE_CHECKING:
    from alf_surg.live.display import Display


def live(
    adapter: Annotated[str, Argument(help="An adapter's folder, or org/site or org/site@revision on the Hub.")],
    source: Annotated[str, Argument(help="A capture device, a stream's address, a growing file, or - for stdin.")],
    as_json: Annotated[bool, Option("--json", help="Print each moment as a line of JSON.")] = False,
    study: Annotated[
        Path | None, Option("--out", "--study", help="The study that keeps the result.", show_default="the app's")
    ] = None,
    name: Annotated[str | None, Option(help="What the study calls it.", show_default="the file or the time")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="For the page.", show_default="any that is free")] = 0,
    wait: Annotated[
        float | None, Option(min=0, help="Seconds without pictures before it ends.", show_default="300; a file 20")
    ] = None,
    backbone: Annotated[str | None, Option(help="Where the adapter's backbone is, if it has moved.")] = None,
) -> None:
    """Follow an operation as it happens: its phase, the time in it, and the time left."""
    from alf_surg.api.follow import follow
    from alf_surg.api.live import LiveRecognizer
    from alf_surg.backbones.local import data_folder
    from alf_surg.live.display import Display
    from alf_surg.live.page import serving

    recognizer = LiveRecognizer(adapter, backbone=backbone)
    if study is None:
        (study := data_folder() / "study").mkdir(0o700, parents=True, exist_ok=True)
    display = Display(recognizer.model.config.phases)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for ending in (one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(ending) != signal.SIG_IGN:  # as it is under `nohup`
                stack.callback(signal.signal, ending, signal.signal(ending, signal.default_int_handler))
        err.print(f"To show it in the room, open {stack.enter_context(serving(display.page, port))}")
        show = stack.enter_context(_printer(display, as_json))
        for moment in stack.enter_context(closing(follow(recognizer, source, study, name=name, wait=wait))):
            had_signal, display.has_signal = display.has_signal, moment is not None
            display.moment = moment or display.moment
            if had_signal and not display.has_signal:
                err.print("No signal. Waiting for it to return; Ctrl-C ends.")
            show()
    if display.moment:
        err.print(f"The result is in {study / 'index.html'}")


@contextmanager
def _printer(display: "Display", as_json: bool) -> Iterator[Callable[[], None]]:
    """A terminal gets one line that is written over. A pipe gets one for each moment."""
    from rich.live import Live
    from rich.text import Text

    from alf_surg.live.display import fields

    def write() -> None:
        if display.moment and display.has_signal:
            print(json.dumps(fields(display.moment)) if as_json else display.line(), flush=True)

    if as_json or not out.is_terminal:
        yield write
        return
    with Live(console=out, auto_refresh=False) as line:
        yield lambda: line.update(Text(display.line()), refresh=True)
