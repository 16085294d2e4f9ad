"""Where askback keeps its files. The hook imports this, so it uses the standard library alone."""

import os
import sys
from pathlib import Path

from askback.errors import Invalid


def home_path() -> Path:
    if chosen := os.environ.get("ASKBACK_HOME"):
        return Path(chosen).expanduser()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "askback"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "askback"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "askback"


def make_home(path: Path) -> Path:
    """Make the folder on first use, private to the user."""
    try:
        path.expanduser().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Invalid(f"The askback home {path} cannot be made: {error.strerror}. Set ASKBACK_HOME.") from None
    return path.expanduser()
