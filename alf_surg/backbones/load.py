"""From what a user calls a backbone, or from an adapter's pin, to a `Backbone`."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from alf_surg.backbones import checkpoints
from alf_surg.backbones.backbone import Backbone, read_settings
from alf_surg.backbones.download import card_license, fetch
from alf_surg.backbones.files import backbone_files, weight_files
from alf_surg.backbones.local import content_hash, places_of, remembered_hash
from alf_surg.core.errors import AlfSurgError
from alf_surg.core.features import FeatureSpec
from alf_surg.core.pin import DEFAULT_BACKBONE, BackbonePin
from alf_surg.hub.pull import hub_id

BackboneSource = str | os.PathLike[str] | BackbonePin | FeatureSpec | Backbone

# By the start of a config's `model_type`; the last serves all others. Each is imported only if it is needed.
_KINDS = {
    "fprl": ("alf_surg.backbones.fprl", "FprlBackbone"),
    "surgvlp": ("alf_surg.backbones.surgvlp", "SurgVlpBackbone"),
    "": ("alf_surg.backbones.pretrained", "PretrainedBackbone"),
}


def load_backbone(source: BackboneSource = DEFAULT_BACKBONE) -> Backbone:
    """A backbone from a Hub id (`id` or `id@revision`), a folder, a surgical model's name or file, or a pin."""
    if isinstance(source, Backbone):
        return source
    if isinstance(source, FeatureSpec):
        source = source.pin
    pin, folder = _find_pinned(source) if isinstance(source, BackbonePin) else _find(source)
    model_type = str(read_settings(folder).get("model_type"))
    module, name = next(kind for start, kind in _KINDS.items() if model_type.startswith(start))
    return getattr(import_module(module), name)(pin, folder)


def _find(source: str | os.PathLike[str]) -> tuple[BackbonePin, Path]:
    path = Path(source).expanduser()
    if str(source).lower() in checkpoints.NAMES and not (path / "config.json").exists():
        return checkpoints.from_release(str(source).lower())
    try:
        if path.is_dir():
            return _pin_folder(path), path
        if path.is_file():
            return checkpoints.from_file(path)
    except OSError as error:
        raise AlfSurgError(f"{error.filename or path}: could not be read: {error.strerror}.") from None
    if path.suffix not in (".pth", ".zip") and (named := hub_id(source)):
        return fetch(named["repo"], named["revision"])
    names = ", ".join(checkpoints.NAMES)
    raise AlfSurgError(f"{source}: no such backbone. Give a Hub id such as {DEFAULT_BACKBONE}, a path, or {names}.")


def _pin_folder(folder: Path) -> BackbonePin:
    read_settings(folder)
    names = [path.name for path in folder.iterdir() if path.is_file()]
    if not weight_files(names):
        raise AlfSurgError(f"{folder}: not a backbone; it has no model.safetensors.")
    files = [folder / name for name in backbone_files(names)]
    return BackbonePin("local", remembered_hash(folder, files, lambda: content_hash(files)), card_license(folder))


def _find_pinned(pin: BackbonePin) -> tuple[BackbonePin, Path]:
    if pin.on_hub:
        return pin, fetch(pin.id, pin.revision)[1]
    if converted := checkpoints.converted(pin.revision):
        return pin, converted
    places = places_of(pin.revision)
    for place in filter(Path.exists, places):
        with suppress(AlfSurgError):
            found, folder = _find(place)
            if found.revision == pin.revision:
                return pin, folder
    if pin.id in checkpoints.NAMES:
        found, folder = checkpoints.from_release(pin.id)
        if found.revision == pin.revision:
            return pin, folder
    raise AlfSurgError(f"The adapter was fitted with the backbone {pin}, {_fate(places)}. Give it with --backbone.")


def _fate(places: list[Path]) -> str:
    if not places:
        return "which this machine has not seen"
    return f"but {places[0]} has changed since" if places[0].exists() else f"which is no longer at {places[0]}"
