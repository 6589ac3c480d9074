"""Share an adapter on the Hub."""

import os

from alf_surg.model.modeling import AlfSurgForPhaseRecognition


def push(
    adapter: str | os.PathLike[str], repo_id: str, *, private: bool | None = None, token: str | None = None
) -> str:
    """Check that an adapter loads, upload it with its card, and return its address. Private unless `private=False`."""
    return AlfSurgForPhaseRecognition.from_pretrained(adapter).push_to_hub(repo_id, private=private, token=token)
