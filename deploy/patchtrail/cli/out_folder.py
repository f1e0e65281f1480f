"""Writes a run's files to the folder that `--out` names."""

import argparse
import os
from pathlib import Path

from patchtrail_contracts.errors import BadInput

_DELIVERED = ("patch.diff", "pr.md", "answer.md", "review.md", "tests.diff")


def prepare_out(arguments: argparse.Namespace) -> None:
    """Find out that `--out` cannot be written before anything is paid for."""
    if not arguments.out:
        return
    folder = next(place for place in (Path(arguments.out), *Path(arguments.out).absolute().parents) if place.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput(f"Cannot write to {arguments.out}; give --out a folder that you can write to.")


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    try:
        for name in _DELIVERED:  # An earlier run's patch must not pass for this one's.
            (folder / name).unlink(missing_ok=True)
        for stale in folder.glob("tests/finding-[0-9][.-]*"):
            stale.unlink()
        (folder / "tests").mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / ("tests" if name.startswith("tests/") else "") / Path(name).name).write_bytes(content)
    except OSError as error:
        raise BadInput(f"Cannot write to {folder} ({error.strerror}); `patchtrail show --out` tries again.") from None
