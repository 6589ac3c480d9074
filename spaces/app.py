"""The alf-surg app for visitors, within the limits of `settings.json`."""

import os
from pathlib import Path

if __name__ == "__main__":
    # Set before the Hub client loads, so that no request ever carries a token of the Space's owner.
    os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"

    from alf_surg.app.server import serve
    from alf_surg.hub.space import SETTINGS, SpaceSettings

    serve(space=SpaceSettings.load(Path(__file__).with_name(SETTINGS)))
