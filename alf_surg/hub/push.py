"""Uploading, privately unless the user says otherwise."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import HfApi, RepoCard
from huggingface_hub.utils import build_hf_headers

from alf_surg.core.atomic import write_text
from alf_surg.core.errors import AlfSurgError, warn
from alf_surg.hub.card import exposure, render_card
from alf_surg.hub.errors import plain_errors
from alf_surg.hub.pull import CONFIG, read_config, weight_files


def push_folder(
    folder: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool | None = None,
    token: str | bool | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    repo_type: Literal["model", "space"] = "model",
    delete_patterns: list[str] | None = None,
) -> str:
    """Upload every file in a folder as one commit, and return the address of the repository or the pull request.

    Only `private=False` makes a public repository, or writes to one that is public already.
    """
    with plain_errors(repo_id):
        api = HfApi(token=True if token is None else token)
        build_hf_headers(token=api.token)  # True insists on a stored token, before anything is sent
        _validate_card(Path(folder, "README.md"), repo_id, repo_type)
        sdk = "gradio" if repo_type == "space" else None
        url = api.create_repo(repo_id, private=private is not False, repo_type=repo_type, space_sdk=sdk, exist_ok=True)
        is_private = api.repo_info(url.repo_id, repo_type=repo_type).private
        if private is not False and not is_private:
            raise AlfSurgError(
                f"{url.repo_id}: is public, so nothing was uploaded. To publish there, say --public (private=False)."
            )
        if private is False and is_private:
            warn(f"{url.repo_id} was private already, and stays so. Its settings page can make it public.")
        if revision and not create_pr and not revision.startswith("refs/pr"):
            api.create_branch(url.repo_id, branch=revision, repo_type=repo_type, exist_ok=True)
        commit = api.upload_folder(
            repo_id=url.repo_id,
            folder_path=Path(folder),
            repo_type=repo_type,
            commit_message=commit_message or "Upload with alf-surg",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
            delete_patterns=delete_patterns,
        )
    return commit.pr_url or str(url)


def _validate_card(card: Path, repo_id: str, repo_type: str) -> None:
    """Ask before the repository is made, or a card that the Hub refuses would leave an empty one."""
    try:
        if card.exists():
            RepoCard.load(card).validate(repo_type)
    except ValueError as error:
        raise AlfSurgError(f"{repo_id}: the Hub refuses the card, so nothing was made. {error}") from None


def push_adapter(folder: str | os.PathLike[str], repo_id: str, tags: Sequence[str] = (), **commit: Any) -> str:
    """Upload a saved adapter's config and weights with a fresh card. Whatever else lies in its folder stays here."""
    config = read_config(Path(folder), folder)
    warn(exposure(config))
    with tempfile.TemporaryDirectory() as outbox:
        for name in (CONFIG, *weight_files(config, folder)):
            shutil.copyfile(Path(folder, name), Path(outbox, name))
        write_text(Path(outbox, "README.md"), render_card(config, repo_id, tags))
        return push_folder(outbox, repo_id, **commit)
