"""Pushing, pulling and listing files with the unmodified Hub client."""

import shutil

import pytest

from alf_surg.core.errors import AlfSurgError, AlfSurgWarning
from alf_surg.core.procedure import Procedure
from alf_surg.hub import pull
from alf_surg.hub.errors import plain_errors
from alf_surg.hub.listing import list_adapters
from alf_surg.hub.pull import locate, opened
from alf_surg.hub.push import push_adapter, push_folder

ESTIMATE = {"accuracy": [81, 95], "f1": [70, 90], "phase_f1": [[70, 90]] * 7, "recordings": 3}


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_new_repository_is_private_and_gets_only_the_adapter(hub, stand_in):
    folder = stand_in()
    (folder / "labels.csv").write_text("video,start,end,phase\njane-doe,0,8,Preparation\n")
    (folder / "README.md").write_text("Fitted on jane-doe.mp4")
    with pytest.warns(AlfSurgWarning, match="CleaningCoagulation: averaged over only 1 operation"):
        url = push_adapter(folder, "my-site")
    repo = hub.repos["tester/my-site"]
    assert url == f"{hub.url}/tester/my-site"
    assert repo.private
    assert set(repo.files) == {"README.md", "config.json", "model.safetensors"}
    assert b"jane" not in b"".join(repo.files.values())


@pytest.mark.parametrize("private", [None, True])
def test_a_public_repository_needs_the_word(hub, stand_in, private):
    push_folder(stand_in(), "org/site", private=False)
    assert not hub.repos["org/site"].private
    before, hub.requests[:] = hub.repos["org/site"].head, []
    with pytest.raises(AlfSurgError, match=r"org/site: is public.*--public"):
        push_folder(stand_in(site="new"), "org/site", private=private)
    assert hub.repos["org/site"].head == before
    assert not any("upload" in request.path or request.method == "PUT" for request in hub.requests)


def test_a_private_repository_is_never_opened(hub, stand_in):
    push_folder(stand_in(), "org/site")
    with pytest.warns(AlfSurgWarning, match="stays so"):
        push_folder(stand_in(site="new"), "org/site", private=False)
    assert hub.repos["org/site"].private


def test_pulls_a_revision_and_nothing_but_config_and_weights(hub, stand_in):
    old, new = stand_in(site="old"), stand_in(site="new")
    (new / "modeling.py").write_text("print('remote code')")
    commit = hub.add("org/site", old)
    hub.add("org/site", new)
    assert weights(locate(f"org/site@{commit}")) == weights(locate("org/site", revision=commit[:8])) == weights(old)
    assert weights(locate("https://huggingface.co/org/site")) == weights(new)
    assert {path.name for path in locate("org/site").iterdir()} == {"config.json", "model.safetensors"}


def test_pulls_from_a_subfolder(hub, stand_in):
    hub.add("org/sites", folder := stand_in())
    repo = hub.repos["org/sites"]
    repo.commit({f"bern/{name}": content for name, content in repo.files.items()})
    assert weights(locate("org/sites", subfolder="bern")) == weights(folder)


@pytest.mark.parametrize("outage", ["network", "offline", 429, 503])
def test_a_cached_adapter_outlives_an_outage(hub, stand_in, monkeypatch, outage):
    commit = hub.add("org/site", folder := stand_in())
    locate("org/site")
    if outage == "network":
        hub.stop()
    elif outage == "offline":
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    else:
        hub.fault = outage
    assert weights(locate("org/site")) == weights(locate(f"org/site@{commit}")) == weights(folder)


@pytest.mark.parametrize("act", ["pull", "push", "list"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [(None, "could not be reached"), (429, "rate limit"), (402, "paid plan"), (403, "no right"), (500, "error 500")],
)
def test_faults_get_plain_messages(hub, stand_in, act, fault, words):
    hub.fault = fault
    if not fault:
        hub.stop()
    acts = {"pull": lambda: locate("a/b"), "push": lambda: push_folder(stand_in(), "a/b"), "list": list_adapters}
    with pytest.raises(AlfSurgError, match=words):
        acts[act]()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("org/missing", "org/missing: no such repository on the Hub, or it is private"),
        ("org/private", "or it is private"),
        ("org/site@v9", "no such branch, tag or commit"),
        ("org/backbone", "another kind of model"),
        ("org/pickled", "it has no model.safetensors"),
        ("my-site", "no such adapter folder"),
        ("/data/adapters/my-site", "no such adapter folder"),
    ],
)
def test_wrong_names_get_plain_messages(hub, stand_in, name, words):
    hub.add("org/private", stand_in(), private=True)
    hub.add("org/site", stand_in())
    hub.add("org/backbone", stand_in(model_type="siglip"))
    (pickled := stand_in()).joinpath("model.safetensors").rename(pickled / "pytorch_model.bin")
    hub.add("org/pickled", pickled)
    with pytest.raises(AlfSurgError, match=words):
        locate(name, token=False)
    assert not any(request.path.endswith((".safetensors", ".bin")) for request in hub.requests)


def test_an_oversized_repository_is_refused_before_any_download(hub, stand_in, monkeypatch):
    hub.add("org/site", stand_in())
    monkeypatch.setattr(pull, "MAX_BYTES", 100)
    with pytest.raises(AlfSurgError, match="larger than"):
        locate("org/site")
    assert not any("resolve" in request.path for request in hub.requests)


def test_pushing_needs_a_good_token(hub, stand_in, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(AlfSurgError, match=r"needs a Hub token.*hf auth login"):
        push_folder(stand_in(), "org/site")
    assert not hub.requests
    with pytest.raises(AlfSurgError, match="did not accept the token"):
        push_folder(stand_in(), "org/site", token="hf_expired")


def test_a_refused_card_leaves_no_repository(hub, stand_in):
    folder = stand_in(feature_spec={"backbone": "org/backbone", "revision": "0", "license": "made-up"})
    with pytest.raises(AlfSurgError, match=r"refuses the card.*must be one of"), pytest.warns(AlfSurgWarning):
        push_adapter(folder, "org/site")
    assert not hub.repos


def test_an_archive_gives_its_adapter_and_leaves_nothing(stand_in, tmp_path, monkeypatch):
    (source := stand_in()).joinpath("run.py").touch()
    archive = shutil.make_archive(tmp_path / "adapter", "zip", source.parent, source.name)
    with opened(archive) as folder:
        assert {path.name for path in folder.iterdir()} == {"config.json", "model.safetensors"}
        assert weights(folder) == weights(source)
    assert not folder.exists()
    monkeypatch.setattr(pull, "MAX_BYTES", 100)
    with (
        pytest.raises(AlfSurgError, match=r"adapter.zip: could not be unpacked: an adapter has at most"),
        opened(archive),
    ):
        pass


def test_other_errors_pass_unchanged():
    with pytest.raises(ZeroDivisionError), plain_errors("org/site"):
        raise ZeroDivisionError


def test_listing_crosses_pages_and_filters(hub, stand_in):
    for number in range(4):
        hub.add(f"org/chole-{number}", stand_in(estimate=ESTIMATE if number else None))
    hub.add("org/bypass", stand_in(procedure=Procedure.load("gastric-bypass").to_dict()))
    hub.add("org/hecvl", stand_in(feature_spec={"backbone": "hecvl", "revision": "0"}), private=True)

    assert len(list_adapters()) == 6
    assert len(list_adapters(token=False)) == 5
    assert [listing.id for listing in list_adapters("Gastric Bypass")] == ["org/bypass"]
    assert [listing.f1 for listing in list_adapters("cholecystectomy", "siglip")] == [None, 70.0, 70.0, 70.0]


def test_a_mistyped_path_is_not_looked_up_on_the_hub(hub, stand_in, tmp_path, monkeypatch):
    hub.add("org/site", stand_in())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "org").mkdir()
    with pytest.raises(AlfSurgError, match="org/site@main"):
        locate("org/site")
    assert not hub.requests and locate("org/site@main").is_dir()
