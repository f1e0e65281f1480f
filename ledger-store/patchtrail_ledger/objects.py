"""A host's cache of git objects. Git does all hashing, diffing and patching here; every method blocks."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from patchtrail_ledger.git import NO_CONFIG, GitError, git

SUBMODULE = "160000"
_NO_OBJECT = "0" * 40
# Whatever a tree's .gitattributes say, its files keep their bytes and its diffs show them.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n"


class File(NamedTuple):
    content: bytes
    mode: str = "100644"


class TreeEntry(NamedTuple):
    mode: str
    object_id: str


class ObjectStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                git("init", "-q", "--bare", "--template=", "new", cwd=Path(scratch), env=NO_CONFIG)
                Path(scratch, "new/info").mkdir()
                Path(scratch, "new/info/attributes").write_text(_ATTRIBUTES)
                with suppress(OSError):  # Another process made it first.
                    Path(scratch, "new").rename(folder)

    def git(self, *arguments: str | Path, stdin: bytes = b"", **env: str) -> bytes:
        return git(*arguments, cwd=self._folder, stdin=stdin, env={**NO_CONFIG, "GIT_DIR": str(self._folder), **env})

    def holds(self, tree: str) -> bool:
        return (self._folder / "snapshots" / tree).exists()

    def add_snapshot(self, tree: str, pack: bytes) -> None:
        """Add a pack that, with what is here already, holds all of `tree`."""
        self.git("index-pack", "--stdin", "--fix-thin", stdin=pack)
        self.git("rev-list", "--objects", "--quiet", f"{tree}^{{tree}}")
        (self._folder / "snapshots").mkdir(exist_ok=True)
        (self._folder / "snapshots" / tree).touch()

    def pack(self, tree: str, *, without: str | None = None, commit: str | None = None) -> bytes:
        """The objects of `tree` that the tree `without` lacks, and a commit object if one is named."""
        listed = self.git("rev-list", "--objects", tree, *([f"^{without}"] if without else []))
        return self.git("pack-objects", "--stdout", "-q", stdin=(f"{commit}\n".encode() if commit else b"") + listed)

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        entries = {}
        for line in self.git("ls-tree", "-rz", tree).split(b"\0")[:-1]:
            facts, _, path = os.fsdecode(line).partition("\t")
            mode, _, object_id = facts.split()
            entries[path] = TreeEntry(mode, object_id)
        return entries

    def write(self, kind: str, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", "-t", kind, stdin=content).decode().strip()

    def edited_tree(self, tree: str, files: Mapping[str, File | None]) -> str:
        # Deletions go first, so that a file can give way to a folder of its name.
        lines = [f"0 {_NO_OBJECT}\t{path}\0" for path, file in files.items() if not file]
        lines += [f"{file.mode} {self.write('blob', file.content)}\t{path}\0" for path, file in files.items() if file]
        with self.index_of(tree) as index:
            self.git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)), GIT_INDEX_FILE=index)
            return self.git("write-tree", GIT_INDEX_FILE=index).decode().strip()

    def patched_tree(self, tree: str, patch: bytes) -> str:
        """Raises GitError if the patch does not apply."""
        with self.index_of(tree) as index:
            self.git("apply", "--cached", "--whitespace=nowarn", stdin=patch, GIT_INDEX_FILE=index)
            return self.git("write-tree", GIT_INDEX_FILE=index).decode().strip()

    def changed_files(self, old: str, new: str) -> dict[str, File | None]:
        fields = self.git("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")[:-1]
        files: dict[str, File | None] = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, mode, _, object_id, status = facts.decode().lstrip(":").split()
            if SUBMODULE in (old_mode, mode):
                raise GitError(f"{os.fsdecode(path)} is a submodule, which cannot be changed")
            files[os.fsdecode(path)] = None if status == "D" else File(self.git("cat-file", "blob", object_id), mode)
        return files

    def diff(self, old: str, new: str, context: int) -> bytes:
        return self.git("-c", "core.quotePath=false", "diff-tree", "-p", "-M", "--binary", f"-U{context}", old, new)

    @contextmanager
    def index_of(self, tree: str) -> Iterator[str]:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            index = os.path.join(scratch, "index")
            self.git("read-tree", tree, GIT_INDEX_FILE=index)
            yield index
