"""Backbones from the Hub. One that is in the cache is used as it is, without a word to the network."""

import json
import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, ModelCard, constants, snapshot_download, try_to_load_from_cache

from alf_surg.backbones.files import backbone_files, weight_files
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE, TEXT_BACKBONE, BackbonePin
from alf_surg.hub.errors import is_outage, plain_errors

_LICENSES = dict.fromkeys((DEFAULT_BACKBONE, TEXT_BACKBONE, "microsoft/resnet-50"), "apache-2.0")


def fetch(repo: str, revision: str | None) -> tuple[BackbonePin, Path]:
    """A repository's pin and its folder in the Hub's cache."""
    try:
        with plain_errors(f"The backbone {repo}"):
            folder = _cached(repo, revision) or _download(repo, revision)
    except AlfSurgError as error:
        if not (error.__cause__ and is_outage(error.__cause__)):
            raise
        if not (snapshot := _latest_snapshot(repo, revision or "")):
            raise AlfSurgError(f"{error} The manual's page on backbones says how to carry one over by hand.") from error
        folder = snapshot
    return BackbonePin(repo, folder.name, _LICENSES.get(repo) or card_license(folder)), folder


def card_license(folder: Path) -> str:
    """The licence on a folder's model card. One that the Hub does not list is `other:` and its name."""
    with suppress(OSError, ValueError):
        header = re.match(r"\s*---\s*\n.*?\n---", (folder / "README.md").read_text("utf-8"), re.DOTALL)
        card = ModelCard(header[0] + "\n").data.to_dict() if header else {}
        if isinstance(name := card.get("license"), str):
            return f"other:{card['license_name']}" if name == "other" and "license_name" in card else name
    return "unknown"


def _cached(repo: str, revision: str | None) -> Path | None:
    config = try_to_load_from_cache(repo, "config.json", revision=revision)
    if isinstance(config, str) and _is_whole(folder := Path(config).parent):
        return folder
    return None


def _latest_snapshot(repo: str, commit_start: str) -> Path | None:
    """A download by commit, as an adapter asks for, leaves no record of which commit the default branch is at."""
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots")
    folders = [config.parent for config in snapshots.glob("*/config.json")]
    whole = [folder for folder in folders if folder.name.startswith(commit_start) and _is_whole(folder)]
    return max(whole, key=lambda folder: folder.stat().st_mtime, default=None)


def _is_whole(folder: Path) -> bool:
    """Another program, or a download that was stopped, may have left only some of the files."""
    names = {path.name for path in folder.iterdir() if path.is_file()}
    weights = weight_files(names)
    shards = {
        shard
        for index in weights
        if index.endswith(".json")
        for shard in json.loads((folder / index).read_bytes())["weight_map"].values()
    }
    config = (folder / "config.json").read_text("utf-8", "replace")
    has_vocabulary = any(re.fullmatch(r"tokenizer\.json|vocab\..*|.*\.model", name) for name in names)
    has_processor = bool(names & {"preprocessor_config.json", "processor_config.json"}) or '"fprl' in config
    return bool(weights) and shards <= names and has_processor and (has_vocabulary or '"text_config' not in config)


def _download(repo: str, revision: str | None) -> Path:
    info = HfApi().model_info(repo, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    names = [file.rfilename for file in info.siblings or ()]
    if "config.json" not in names or not weight_files(names):
        raise AlfSurgError(f"{repo}: not a backbone; it needs a config.json and weights in transformers' format.")
    return Path(str(snapshot_download(repo, revision=revision, allow_patterns=[*backbone_files(names), "README.md"])))
