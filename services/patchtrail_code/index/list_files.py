"""The files of a folder and their content keys, which are git blob ids."""

import hashlib
import os
import stat
import subprocess
import tempfile
import time
from pathlib import Path

from patchtrail_code.languages.file_roles import MAX_FILE_BYTES, UNLISTED_FOLDERS, is_left_out
from patchtrail_contracts.errors import BadInput

#: For each path: size, times of change and inode when it was last read, and its blob id then.
Stamps = dict[str, tuple[int, int, int, int, str]]

# A file may change again within one tick of the file system's clock, so a younger stamp proves nothing.
_STAMP_MIN_AGE_NS = 2_000_000_000


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def read_file(root: str, path: str) -> bytes | None:
    """None for a link, which may lead out of the tree, and for whatever is gone, unreadable or too large."""
    full = f"{root}/{path}"
    try:
        status = os.lstat(full)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            return None
        with open(full, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return None


def scan(root: str, known: Stamps) -> Stamps:
    """Stamps every file, reading only those that differ from `known`."""
    stamps: Stamps = {}
    settled = time.time_ns() - _STAMP_MIN_AGE_NS
    for path in _list_paths(root):
        try:
            status = os.lstat(f"{root}/{path}")
        except OSError:
            continue
        stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        if (old := known.get(path)) and old[:4] == stamp:
            stamps[path] = old
        elif (content := read_file(root, path)) is not None:
            stamps[path] = (*(stamp if status.st_ctime_ns < settled else (0, 0, 0, 0)), blob_id(content))
    return stamps


def _list_paths(root: str) -> list[str]:
    """Git applies the ignore rules. A plain folder, or a repository that git distrusts, is given an empty .git."""
    listed = _ls_files(root) if Path(root, ".git").exists() else None
    if listed is None or listed.returncode:
        with tempfile.TemporaryDirectory() as empty:
            for folder in ("objects", "refs"):
                Path(empty, folder).mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
            listed = _ls_files(root, f"--git-dir={empty}", "--work-tree=.")
    if listed.returncode:
        raise BadInput(f"git cannot list {root} ({listed.stderr.strip()}); check that the folder is readable.")
    return [path for path in listed.stdout.split("\0") if path and not is_left_out(path)]


def _ls_files(root: str, *options: str) -> subprocess.CompletedProcess[str]:
    # The file-system monitor is the one program that a repository's configuration can make `ls-files` run.
    command = ["git", "-c", "core.fsmonitor=false", *options, "ls-files", "-zco", "--exclude-standard"]
    command += [f"--exclude={folder}/" for folder in UNLISTED_FOLDERS]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        return subprocess.run(
            command, cwd=root, env=environment, capture_output=True, encoding="utf-8", errors="replace", check=False
        )
    except FileNotFoundError:
        raise BadInput("git is needed to list a folder's files and is not on PATH; install it.") from None
    except PermissionError:
        raise BadInput(f"{root} cannot be read; give a folder that you may read.") from None
