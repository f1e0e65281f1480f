"""A host's cache of git objects. Git does all hashing, diffing and patching here; every method blocks."""

import io
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.folders import age_s, building, scratch_folder
from patchtrail_workspace.git import NO_CONFIG, GitError, git, git_lines

SUBMODULE = "160000"
#: What a snapshot from elsewhere may come to. A few kilobytes of pack can describe any number of files.
MOST_PATHS = 1_000_000
MOST_BYTES = 8 * 2**30
#: How long the objects of an edit are kept after they were last written.
EDITS_KEPT_S = 3600
_NO_OBJECT = "0" * 40
_PRUNED = "last-pruned"
# Whatever a tree's .gitattributes say, its files keep their bytes and its diffs show them.
RAW_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n"


class File(NamedTuple):
    content: bytes
    mode: str = "100644"


class TreeEntry(NamedTuple):
    mode: str
    object_id: str

    @property
    def is_file(self) -> bool:
        """False for a symbolic link or a submodule."""
        return self.mode.startswith("100")


def read_entries(listing: bytes) -> dict[str, TreeEntry]:
    """From the output of `git ls-tree -rz`."""
    entries = {}
    for line in listing.split(b"\0")[:-1]:
        facts, _, path = os.fsdecode(line).partition("\t")
        mode, _, object_id = facts.split()
        entries[path] = TreeEntry(mode, object_id)
    return entries


class ObjectStore:
    """The objects of the snapshot that its folder is named for, and of recent edits to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._env = {**NO_CONFIG, "GIT_DIR": str(folder)}

    def git(self, *arguments: str | Path, stdin: bytes = b"", **env: str) -> bytes:
        return git(*arguments, cwd=self.folder, stdin=stdin, env=self._env | env)

    def build(self, packs: Iterable[bytes], basis: Self | None, *, foreign: bool = False) -> None:
        """Raises GitError, and keeps nothing, unless the packs and those of `basis` hold the whole snapshot."""
        with building(self.folder) as folder:
            draft = ObjectStore(folder)
            draft.git("init", "-q", "--bare", "--template=")
            (folder / "info").mkdir()
            (folder / "info/attributes").write_text(RAW_ATTRIBUTES)
            (folder / _PRUNED).touch()
            # Linked rather than borrowed, so that either store can be dropped alone.
            for file in (basis.folder / "objects/pack").iterdir() if basis else ():
                os.link(file, folder / "objects/pack" / file.name)
            for pack in packs:
                draft.git("index-pack", "--stdin", "--fix-thin", stdin=pack)
            draft.git("rev-list", "--objects", "--quiet", f"{self.folder.name}^{{tree}}")
            if foreign:
                draft._check_size(self.folder.name)

    def pack(self, tree: str, *, without: str | None = None, commit: str | None = None) -> bytes:
        """The objects of `tree` that the tree `without` lacks, and a commit object if one is named."""
        listed = self.git("rev-list", "--objects", tree, *([f"^{without}"] if without else []))
        return self.git("pack-objects", "--stdout", "-q", stdin=(f"{commit}\n".encode() if commit else b"") + listed)

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        return read_entries(self.git("ls-tree", "-rz", tree))

    def write(self, kind: str, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", "-t", kind, stdin=content).decode().strip()

    def edited_tree(self, tree: str, files: Mapping[str, File | None]) -> str:
        self._prune_edits()
        # Deletions go first, so that a file can give way to a folder of its name.
        lines = [f"0 {_NO_OBJECT}\t{path}\0" for path, file in files.items() if not file]
        kept = {path: file for path, file in files.items() if file}
        blobs = self._write_blobs([file.content for file in kept.values()])
        lines += [f"{kept[path].mode} {blob}\t{path}\0" for path, blob in zip(kept, blobs, strict=True)]
        with self.index_of(tree) as index:
            self.git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)), GIT_INDEX_FILE=index)
            return self.git("write-tree", GIT_INDEX_FILE=index).decode().strip()

    def patched_tree(self, tree: str, patch: bytes, *options: str) -> str:
        """Raises GitError if the patch does not apply."""
        with self.index_of(tree) as index:
            self.git("apply", "--cached", "--whitespace=nowarn", *options, stdin=patch, GIT_INDEX_FILE=index)
            return self.git("write-tree", GIT_INDEX_FILE=index).decode().strip()

    def has_edit(self, tree: str) -> bool:
        return (self.folder / "objects" / tree[:2] / tree[2:]).exists()

    def changed_files(self, old: str, new: str) -> dict[str, File | None]:
        fields = self.git("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")[:-1]
        entries: dict[str, TreeEntry | None] = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, mode, _, object_id, status = facts.decode().lstrip(":").split()
            if SUBMODULE in (old_mode, mode):
                raise GitError(f"{os.fsdecode(path)} is a submodule, which cannot be changed")
            entries[os.fsdecode(path)] = None if status == "D" else TreeEntry(mode, object_id)
        blobs = self._read_blobs({entry.object_id for entry in entries.values() if entry})
        return {path: File(blobs[entry.object_id], entry.mode) if entry else None for path, entry in entries.items()}

    def diff(self, old: str, new: str, context: int, holding_old: Self) -> bytes:
        options = ("-c", "core.quotePath=false", "diff-tree", "-p", "-M", "--binary", f"-U{context}")
        # A relative path, because a colon in the cache's own would split it.
        return self.git(*options, old, new, GIT_ALTERNATE_OBJECT_DIRECTORIES=f"../{holding_old.folder.name}/objects")

    @contextmanager
    def index_of(self, tree: str) -> Iterator[str]:
        with scratch_folder(self.folder) as scratch:
            index = str(scratch / "index")
            self.git("read-tree", tree, GIT_INDEX_FILE=index)
            yield index

    def _check_size(self, tree: str) -> None:
        size = 0
        with git_lines("ls-tree", "-r", "-t", "-l", tree, cwd=self.folder, env=self._env) as lines:
            for paths, line in enumerate(lines, 1):
                # Long names take room too.
                size += len(line) + int(line.split(maxsplit=4)[3].replace(b"-", b"0"))
                if paths > MOST_PATHS or size > MOST_BYTES:
                    raise BadInput(f"The snapshot unpacks to over {MOST_PATHS:,} paths or {MOST_BYTES // 2**30} GiB.")

    def _write_blobs(self, contents: Sequence[bytes]) -> list[str]:
        with scratch_folder(self.folder) as scratch:
            for number, content in enumerate(contents):
                (scratch / str(number)).write_bytes(content)
            paths = "".join(f"{scratch.name}/{number}\n" for number in range(len(contents)))
            return self.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths.encode()).decode().split()

    def _read_blobs(self, object_ids: Collection[str]) -> dict[str, bytes]:
        names = "".join(f"{object_id}\n" for object_id in object_ids)
        answers, blobs = io.BytesIO(self.git("cat-file", "--batch=%(objectsize)", stdin=names.encode())), {}
        for object_id in object_ids:
            blobs[object_id] = answers.read(int(answers.readline()))
            answers.readline()
        return blobs

    def _prune_edits(self) -> None:
        """Edits are the loose objects. Writing one again renews it, and any can be made anew from the ledger."""
        if age_s(self.folder / _PRUNED) > EDITS_KEPT_S:
            (self.folder / _PRUNED).touch()
            self.git("prune", f"--expire={EDITS_KEPT_S}.seconds.ago")
