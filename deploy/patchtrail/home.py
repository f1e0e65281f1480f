"""Where Patchtrail keeps its files. The CLI imports this on every command, so it stays light."""

import os
from contextlib import suppress
from pathlib import Path

from patchtrail_contracts.errors import BadInput

LOG_BYTES = 2_000_000


def home_folder() -> Path:
    """The local stack's data: ledger, bus, log and state."""
    chosen = os.environ.get("PATCHTRAIL_HOME")
    folder = Path(chosen).expanduser() if chosen else _xdg("XDG_DATA_HOME", ".local/share") / "patchtrail"
    return private_folder(folder, cure="set PATCHTRAIL_HOME to a folder that you can write to")


def cache_folder() -> Path:
    """Git objects, checkouts and indexes, all of which can be built again from the ledger."""
    return private_folder(home_folder() / "cache")


def programs_folder() -> Path:
    """Fetched programs, shared by all of this user's homes. It is made when the first one is fetched."""
    return _xdg("XDG_CACHE_HOME", ".cache") / "patchtrail" / "programs"


def private_folder(folder: Path, cure: str = "check its owner and the free space") -> Path:
    """Make the folder for this user alone. One that exists keeps its mode, and so do its parents."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot make the folder {folder} ({error.strerror}); {cure}.") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise BadInput(f"Cannot write to the folder {folder}; {cure}.")
    return folder.resolve()


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only this user may read."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, so that no reader sees half of it."""
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    with open(draft, "w", encoding="utf-8", opener=open_private) as file:
        file.write(text)
    draft.replace(path)


def cap_log(log: Path) -> None:
    """Drop the older part of a long log in place, so that whoever has it open for appending can go on."""
    with suppress(FileNotFoundError), log.open("r+b") as file:
        if file.seek(0, os.SEEK_END) > LOG_BYTES:
            file.seek(-LOG_BYTES // 2, os.SEEK_END)
            newest = file.read()
            file.seek(0)
            file.write(newest)
            file.truncate()


def _xdg(variable: str, default: str) -> Path:
    # The XDG specification says to ignore a relative path.
    folder = Path(os.environ.get(variable, ""))
    return folder if folder.is_absolute() else Path.home() / default
