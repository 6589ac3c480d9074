"""The adapters that sites have shared."""

from dataclasses import dataclass

from huggingface_hub import HfApi, ModelCardData, ModelInfo, constants, get_session
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

from alf_surg.hub.card import TAG, slug
from alf_surg.hub.errors import plain_errors


@dataclass(frozen=True)
class Listing:
    """What an adapter's card says of it."""

    id: str
    procedure: str = ""
    backbone: str = ""
    site: str = ""
    license: str = ""
    f1: float | None = None
    """In percent: the low end of what the adapter's own site can expect."""


def list_adapters(
    procedure: str | None = None, backbone: str | None = None, *, token: str | bool | None = None
) -> list[Listing]:
    """Every adapter that the token may see, by procedure, backbone and id. Part of a name is enough to filter by."""
    with plain_errors("The list of adapters"):
        _knock(token)
        listings = [_listing(info) for info in HfApi().list_models(filter=TAG, cardData=True, token=token)]
    wanted = [
        listing
        for listing in listings
        if listing.procedure  # pre-trained encoders carry the tag too
        and slug(procedure or "") in slug(listing.procedure)
        and slug(backbone or "") in slug(listing.backbone)
    ]
    return sorted(wanted, key=lambda listing: (listing.procedure, listing.backbone, listing.id))


def _knock(token: str | bool | None) -> None:
    """Ask once. The client's listing would retry for minutes before it said that the Hub does not answer."""
    response = get_session().get(
        f"{constants.ENDPOINT}/api/models",
        params={"filter": TAG, "limit": 1},
        headers=build_hf_headers(token=token),
        timeout=constants.HF_HUB_ETAG_TIMEOUT,
    )
    hf_raise_for_status(response)


def _listing(info: ModelInfo) -> Listing:
    card = info.card_data or ModelCardData()
    words = (" ".join(str(card.get(key) or "").split()) for key in ("procedure", "backbone", "site", "license"))
    procedure, backbone, site, license_ = ("".join(filter(str.isprintable, word)) for word in words)
    scores = [result.metric_value for result in card.eval_results or () if result.metric_type == "f1"]
    f1 = scores[0] if scores and isinstance(scores[0], int | float) else None
    return Listing(info.id, procedure, backbone, site, license_, f1)
