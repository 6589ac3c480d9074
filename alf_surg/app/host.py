"""What the app may open and load. On this machine, whatever its user names; as a Space, what its owner allows."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from alf_surg import AlfSurgForPhaseRecognition, Embedder, Recording
from alf_surg.api.adapter import load_adapter
from alf_surg.app.demo import Demo
from alf_surg.app.jobs import JobQueue
from alf_surg.backbones.local import data_folder
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.pin import DEFAULT_BACKBONE, BackbonePin
from alf_surg.core.timeline import clock
from alf_surg.hub.errors import plain_errors
from alf_surg.hub.listing import list_adapters
from alf_surg.hub.pull import CONFIG, pull, read_config
from alf_surg.hub.space import SpaceSettings


class Host(ABC):
    """Everything that differs between the two ways to run. `adapters` and `backbones` are offered in lists."""

    space: SpaceSettings | None = None

    def __init__(self, demo: Path, adapters: Iterable[str], backbones: Iterable[str]) -> None:
        self.demo, self.queue = Demo(demo), JobQueue(self.space.queue if self.space else None)
        self.adapters, self.backbones = list(dict.fromkeys(adapters)), list(dict.fromkeys(backbones))

    @abstractmethod
    def folder(self, visitor: str, sample: bool) -> Path:
        """Where a visitor's study lies. The sample is a study of its own, so that it never mixes with real work."""

    @abstractmethod
    def path(self, typed: str) -> Path:
        """A path of this machine that the user typed."""

    @abstractmethod
    def admit(self, recordings: Sequence[Recording], fps: float = 0) -> None:
        """Refuse recordings that are too many or too long to keep, or to embed at this rate."""

    @abstractmethod
    def adapter(self, name: str) -> AlfSurgForPhaseRecognition: ...

    @abstractmethod
    def shared_adapters(self) -> list[str]: ...

    @abstractmethod
    def embedder(self, backbone: str | BackbonePin, private: Path) -> Embedder:
        """`private` is a folder that is deleted with the visitor's other files."""

    @abstractmethod
    def push_token(self, typed: str) -> str | None:
        """The token to push with. `None` stands for the one that this machine is logged in with."""

    def _at_hand(self, backbone: str | BackbonePin, embedders: Iterable[Embedder]) -> Embedder | None:
        """The sample's embedder or one of these, if it has the weights that an adapter pins."""
        if not isinstance(backbone, BackbonePin):
            return None
        known = embedders if backbone.on_hub else (*embedders, self.demo.embedder)
        return next((each for each in known if each.pin.revision == backbone.revision), None)


class Local(Host):
    """The app on its user's own machine, where every visitor is that user."""

    def __init__(self, study: Path | None, adapter: str | None, backbone: str | None) -> None:
        adapters, backbones = [adapter, *_adapters_nearby()], [backbone, DEFAULT_BACKBONE]
        super().__init__(data_folder() / "sample", filter(None, adapters), filter(None, backbones))
        self._study = (study or data_folder() / "study").absolute()
        if study is None:
            self._study.mkdir(0o700, parents=True, exist_ok=True)
        self._load = lru_cache(maxsize=2)(Embedder)
        self._given = [self._load(backbone)] if backbone else []

    def folder(self, visitor: str, sample: bool) -> Path:
        return data_folder() / "sample-study" if sample else self._study

    def path(self, typed: str) -> Path:
        if not _unquoted(typed):
            raise AlfSurgError("Type the path of a recording, or of a folder of them.")
        return Path(_unquoted(typed)).expanduser()

    def admit(self, recordings: Sequence[Recording], fps: float = 0) -> None:
        """One's own machine has no limits."""

    def adapter(self, name: str) -> AlfSurgForPhaseRecognition:
        return load_adapter(_unquoted(name))

    def shared_adapters(self) -> list[str]:
        return [listing.id for listing in list_adapters()]

    def embedder(self, backbone: str | BackbonePin, private: Path) -> Embedder:
        return self._at_hand(backbone, self._given) or self._load(backbone)

    def push_token(self, typed: str) -> str | None:
        return typed.strip() or None


class Hosted(Host):
    """The app as a Space. It takes no path from a visitor, uses no token of its owner's, and keeps caches apart."""

    space: SpaceSettings

    def __init__(self, scratch: Path, space: SpaceSettings) -> None:
        self.space, self._scratch = space, scratch
        super().__init__(scratch / "sample", space.adapters, space.backbones)
        self._listed = {name: Embedder(name, cache=scratch / "unused") for name in space.backbones}

    def folder(self, visitor: str, sample: bool) -> Path:
        return self._scratch / "visitors" / f"{visitor}{'-sample' * sample}"

    def path(self, typed: str) -> Path:
        raise AlfSurgError("This Space opens uploads only.")

    def admit(self, recordings: Sequence[Recording], fps: float = 0) -> None:
        seconds = sum(recording.duration for recording in recordings)
        advice = "Run the app on your own machine for more."
        if len(recordings) > self.space.recordings:
            raise AlfSurgError(f"This Space keeps {self.space.recordings} recordings a visitor. {advice}")
        if seconds > self.space.minutes * 60:
            limit = clock(self.space.minutes * 60)
            raise AlfSurgError(f"That makes {clock(seconds)} of video, and this Space takes {limit}. {advice}")
        if seconds * fps > self.space.frames:
            raise AlfSurgError(f"That needs {seconds * fps:.0f} frames, and this Space embeds {self.space.frames}.")

    def adapter(self, name: str) -> AlfSurgForPhaseRecognition:
        """A cache of its own, so that nothing private that this machine once fetched can stand in."""
        with tempfile.TemporaryDirectory() as cache, plain_errors(name):
            folder = pull(name, token=False, cache_dir=cache)
            try:
                return load_adapter(folder)
            except AlfSurgError as error:
                raise AlfSurgError(str(error).replace(str(folder), name)) from None

    def shared_adapters(self) -> list[str]:
        usable = {embedder.pin.id for embedder in self._listed.values()}
        return [listing.id for listing in list_adapters(token=False) if listing.backbone in usable]

    def embedder(self, backbone: str | BackbonePin, private: Path) -> Embedder:
        embedder = self._at_hand(backbone, self._listed.values()) or self._listed.get(str(backbone))
        if embedder is None:
            listed = ", ".join(str(each.pin) for each in self._listed.values())
            raise AlfSurgError(f"This Space does not load the backbone {backbone}. It has {listed}.")
        return embedder.with_cache(private / "embeddings")

    def push_token(self, typed: str) -> str:
        if not typed.strip():
            raise AlfSurgError("Pushing from a Space needs a token of your own that may write.")
        return typed.strip()


def _adapters_nearby() -> list[str]:
    """The adapter folders directly inside the working folder."""
    found = []
    for config in sorted(Path().glob(f"*/{CONFIG}")):
        with suppress(AlfSurgError):
            read_config(config.parent, config)
            found.append(str(config.parent))
    return found


def _unquoted(path: str) -> str:
    """File managers put quotes around a copied path."""
    return path.strip().strip("\"'")
