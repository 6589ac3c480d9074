"""The errors and the one warning that users are meant to see."""

import warnings
from collections.abc import Collection


class AlfSurgError(Exception):
    """A mistake that the user can mend. The message names the file and the cause."""


class FileError(AlfSurgError):
    """The fault lies with one file. A batch names it and goes on, which it cannot do after other errors."""


class AlfSurgWarning(UserWarning):
    """Something was trimmed or left out, and the work went on."""


def require_choice(kind: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise AlfSurgError(f"{name}: no such {kind}. Choose from {', '.join(known) or 'none'}.")


def warn(message: str) -> None:
    """Tell the user something. Python shows it as a warning; the command line and the app show it as a note."""
    warnings.warn(message, AlfSurgWarning, stacklevel=3)
