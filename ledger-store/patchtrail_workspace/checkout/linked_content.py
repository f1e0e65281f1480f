"""What a tree only points to, where a checkout has it: submodules and Git LFS files."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import GitError
from patchtrail_workspace.objects import RAW_ATTRIBUTES, SUBMODULE, TreeEntry, read_entries

_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})\s+size (\d+)\s*")
_LONGEST_POINTER = 1024


class Submodule(NamedTuple):
    #: From the root of the outermost checkout.
    path: str
    commit: str


class LargeFile(NamedTuple):
    path: str
    sha256: str
    source: str


def submodules(root: Path, entries: Mapping[str, TreeEntry], inside: str = "") -> Iterator[Submodule]:
    """Those that the checkout has the recorded commit of, each before its own."""
    for name, entry in entries.items():
        path = inside + name
        if entry.mode == SUBMODULE and (root / path / ".git").exists() and (root / path).resolve() == root / path:
            with suppress(BadInput, GitError), closing(Repository(root / path)) as repository:
                own = read_entries(repository.inspect("ls-tree", "-rz", entry.object_id))
                yield Submodule(path, entry.object_id)
                yield from submodules(root, own, f"{path}/")


def check_out(root: Path, submodule: Submodule, folder: Path) -> None:
    """Write the recorded commit's files at their place under `folder`, whatever the user has changed in them."""
    if (target := folder.resolve() / submodule.path).resolve() != target:
        return
    target.mkdir(parents=True, exist_ok=True)
    with closing(Repository(root / submodule.path)) as repository:
        (repository.scratch_git_dir / "info/attributes").write_text(RAW_ATTRIBUTES)
        repository.inspect("read-tree", submodule.commit)
        repository.inspect("checkout-index", "--all", f"--prefix={target}/")
        entries = read_entries(repository.inspect("ls-tree", "-rz", submodule.commit))
        for file in large_files(repository, target, entries):
            replace_pointer(file, target)


def large_files(repository: Repository, folder: Path, entries: Mapping[str, TreeEntry]) -> list[LargeFile]:
    """The LFS pointers among the `entries` of `folder` whose content the checkout seems to have."""
    paths = [path for path, entry in entries.items() if entry.is_file]
    if not any(b"filter=lfs" in (folder / path).read_bytes() for path in paths if path.endswith(".gitattributes")):
        return []
    found = []
    for path in paths:
        is_small = os.lstat(f"{folder}/{path}").st_size <= _LONGEST_POINTER
        if pointer := is_small and _POINTER.fullmatch((folder / path).read_bytes()):
            name = pointer[1].decode()
            places = repository.common_folder / f"lfs/objects/{name[:2]}/{name[2:4]}/{name}", repository.root / path
            found += [LargeFile(path, name, str(place)) for place in places if _size(place) == int(pointer[2])][:1]
    return found


def replace_pointer(file: LargeFile, folder: Path) -> None:
    """The pointer stays unless the content is the one that it names."""
    with open(file.source, "rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() == file.sha256:
            content.seek(0)
            mode = (target := folder / file.path).stat().st_mode
            target.unlink()
            with target.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            target.chmod(mode)


def _size(file: Path) -> int | None:
    with suppress(OSError):
        if stat.S_ISREG((facts := file.lstat()).st_mode):
            return facts.st_size
    return None
