"""The alf-surg app for visitors, within the limits of `settings.json`."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

if __name__ == "__main__":
    # Set before the Hub client loads, so that no request ever carries a token of the Space's owner.
    os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"

    # Spaces installs the requirements before it copies these files, so the wheel cannot be one of them.
    with tempfile.TemporaryDirectory() as package:
        for wheel in Path(__file__).parent.glob("alf_surg-*.whl"):
            zipfile.ZipFile(wheel).extractall(package)
        sys.path.insert(0, package)

        from alf_surg.app.server import serve
        from alf_surg.hub.space import SETTINGS, SpaceSettings

        serve(space=SpaceSettings.load(Path(__file__).with_name(SETTINGS)))
