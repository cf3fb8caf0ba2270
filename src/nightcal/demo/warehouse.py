"""The demo's folder: a config and the synthetic input tables, written only where nothing of the user's is."""

import hashlib
import shutil
from datetime import date
from importlib.resources import files
from pathlib import Path

from deltalake import write_deltalake

from nightcal import tables
from nightcal.demo import desk
from nightcal.errors import UsageError

CONFIG = "nightcal.yml"
_LAKE = "lake"
_MARKER = ".nightcal-demo"
"""Empty while the folder is being built; then the fingerprint of what was written."""


def build(folder: Path, last_night: date, engine: str = "embedded") -> Path:
    """Write inputs that end with `last_night`, replacing an earlier demo. Gives the config's path."""
    _claim(folder)
    for name in (*tables.inputs(), "calibration"):
        if (folder / _LAKE / name).exists():
            shutil.rmtree(folder / _LAKE / name)
    for name, rows in desk.generate(last_night).items():
        write_deltalake(folder / _LAKE / name, rows, description="Synthetic data from `nightcal demo`.")
    config = files("nightcal.conf").joinpath("demo.yml").read_text("utf-8")
    (folder / CONFIG).write_text(config.replace("engine: embedded", f"engine: {engine}"), "utf-8")
    (folder / _MARKER).write_text(_fingerprint(folder), "utf-8")
    return folder / CONFIG


def _claim(folder: Path) -> None:
    marker = folder / _MARKER
    if marker.is_file():
        if marker.read_text("utf-8") not in ("", _fingerprint(folder)):
            raise UsageError(
                f"The config or an input table in {folder} has changed since the demo wrote it, and would be "
                "overwritten. Delete that folder, or name another with --dir."
            )
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists and is not the demo's. Name a new or empty folder with --dir.")
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text("", "utf-8")


def _fingerprint(folder: Path) -> str:
    """A hash of the config's text and the names of the input tables' files, which Delta never edits."""
    config = folder / CONFIG
    names = sorted(file.name for name in tables.inputs() for file in (folder / _LAKE / name).rglob("*"))
    return hashlib.sha256(
        (config.read_bytes() if config.is_file() else b"") + str(names).encode()
    ).hexdigest()
