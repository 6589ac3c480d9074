"""The `alf-surg` process. Torch and transformers import a million objects, which Python need not keep going over."""

import atexit
import gc
import os
import sys


def run() -> None:
    """Run a command, with fewer searches for garbage and no taking apart of modules at the end."""
    gc.set_threshold(5000, 10, 100)
    status: list[int] = []
    atexit.register(_leave, status)  # before any import, so that it runs after every library's own handler

    from alf_surg.cli.main import main

    try:
        main()
    except SystemExit as stop:
        if isinstance(stop.code, int):
            status.append(stop.code)
        raise


def _leave(status: list[int]) -> None:
    """After a crash there is no status, and Python ends in its own way."""
    if status:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(*status)


if __name__ == "__main__":
    run()
