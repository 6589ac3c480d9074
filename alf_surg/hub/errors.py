"""The Hub client's many faults, each as one plain sentence."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from huggingface_hub import errors

from alf_surg.core.errors import AlfSurgError

LOG_IN = "Run `hf auth login`, or set HF_TOKEN."
NO_NETWORK = "the Hub could not be reached. Check the network connection."
OFFLINE = "is not in the cache, and offline mode forbids asking the Hub. Fetch it once with the network on."

# The first that fits is used, so subclasses stand before their parents.
CAUSES: dict[type[BaseException], str] = {
    errors.HFValidationError: "is not a Hub id. One looks like `hospital/my-site`.",
    errors.LocalTokenNotFoundError: f"this needs a Hub token, and there is none. {LOG_IN}",
    errors.GatedRepoError: f"is gated: accept its terms on its Hub page, and log in. {LOG_IN}",
    errors.RepositoryNotFoundError: f"no such repository on the Hub, or it is private. If it is private: {LOG_IN}",
    errors.RevisionNotFoundError: "the repository has no such branch, tag or commit.",
    errors.RemoteEntryNotFoundError: "the repository lacks a file that is needed.",
    errors.OfflineModeIsEnabled: "needs the Hub, but offline mode is on (HF_HUB_OFFLINE).",
    httpx2.TransportError: NO_NETWORK,
}
STATUSES = {
    401: f"the Hub did not accept the token. {LOG_IN}",
    402: "the account's plan does not cover this. A Gradio Space on a CPU needs a paid plan, such as PRO or Team.",
    403: "the token has no right to do this. Pushing needs a token that may write to this repository.",
    429: "the Hub's rate limit was reached. Wait a few minutes and try again.",
}


@contextmanager
def plain_errors(repo: object) -> Iterator[None]:
    """Turn a fault in talking to the Hub into an `AlfSurgError` that names `repo`. Other errors pass unchanged."""
    try:
        yield
    except AlfSurgError:
        raise
    except Exception as error:
        if cause := explain(error):
            raise AlfSurgError(f"{repo}: {cause}") from error
        raise


def explain(error: BaseException) -> str | None:
    """What went wrong with the Hub, looking through the errors that the client and transformers wrap it in."""
    for kind, cause in CAUSES.items():
        if isinstance(error, kind):
            return cause
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        return STATUSES.get(status, f"the Hub answered with error {status}. {error.server_message or ''}".strip())
    if error.__cause__ and (deeper := explain(error.__cause__)):
        return deeper
    return OFFLINE if isinstance(error, errors.LocalEntryNotFoundError | errors.RevisionResolutionError) else None


def is_outage(error: BaseException) -> bool:
    """Whether the Hub gave no real answer, so that a cached copy may stand in for it."""
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(error, httpx2.TransportError | errors.OfflineModeIsEnabled)
