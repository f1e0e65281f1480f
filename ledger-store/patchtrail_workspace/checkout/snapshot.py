"""Reads where a run starts from: a commit, or the working tree."""

import functools
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Snapshot
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.checkout.secret_files import looks_secret
from patchtrail_workspace.git import GitError
from patchtrail_workspace.objects import SUBMODULE

MOST_LEFT_OUT = 1000
_RAW = b"* -text -filter -ident -working-tree-encoding !eol\n"
# What these filters put in the working tree is huge or secret, so such a file stays as git stores it.
_KEPT_FILTERS = (b"lfs", b"git-crypt", b"crypt")


def take(repository: Repository, in_place: bool) -> Snapshot:
    commit = repository.git("rev-parse", "--verify", "HEAD")
    branch = _text(os.fsencode(repository.git("branch", "--show-current"))) or None
    (repository.scratch_git_dir / "HEAD").write_text(f"{commit}\n")
    signs = repository.enabled("commit.gpgsign", False)
    if in_place:
        repository.require_working_tree()
        tree, secrets = _working_tree(repository)
        return Snapshot(commit, tree, branch, secrets, signs)
    tree = repository.inspect("rev-parse", "HEAD^{tree}").decode().strip()
    return Snapshot(commit, tree, branch, () if repository.bare else _uncommitted(repository), signs)


def at(repository: Repository, revision: str) -> Snapshot:
    commit = repository.resolve(f"{revision}^{{commit}}")
    if not commit:
        raise BadInput(f"{repository.root} has no commit {revision}; fetch it, or correct its name.")
    return Snapshot(commit, repository.inspect("rev-parse", f"{commit}^{{tree}}").decode().strip())


def pack(repository: Repository, tree: str, basis: str | None) -> tuple[bytes, str | None]:
    def objects(*revisions: str) -> bytes:
        listed = repository.inspect("rev-list", "--objects", *revisions, "--")
        # Searching for deltas within one tree takes long and saves little.
        return repository.inspect("pack-objects", "--stdout", "-q", "--window=0", "--compression=1", stdin=listed)

    if basis:
        with suppress(GitError):
            return objects(tree, f"^{basis}"), basis
    try:
        return objects(tree), None
    except GitError as error:
        raise BadInput(
            f"{repository.root} lacks some of its files ({error}); if it is a partial clone, fetch them with "
            "`git archive HEAD >/dev/null`."
        ) from None


def uncommitted_paths(repository: Repository, untracked: str) -> list[bytes]:
    """`untracked` is a mode of `git status -u`."""
    _copy_index(repository)
    # Looking inside a submodule would run git under the submodule's own configuration.
    options = ("--porcelain", "-z", f"-u{untracked}", "--no-renames", "--ignore-submodules=dirty")
    return [line[3:] for line in _fields(repository.inspect("status", *options))]


def _uncommitted(repository: Repository) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_text, uncommitted_paths(repository, "normal"))))[:MOST_LEFT_OUT]


def untracked_secrets(repository: Repository) -> list[bytes]:
    repository.require_working_tree()
    _copy_index(repository)
    return _secrets_among(repository, _untracked(repository))


def _untracked(repository: Repository) -> list[bytes]:
    return _fields(repository.inspect("ls-files", "-z", "--others", "--exclude-standard"))


def _secrets_among(repository: Repository, paths: list[bytes]) -> list[bytes]:
    return sorted(path for path in paths if looks_secret(repository.root, path))


def _working_tree(repository: Repository) -> tuple[str, tuple[str, ...]]:
    """Its tree, and the untracked files that were left out as secrets.

    Every file is hashed afresh: the index knows files as git would store them, not as they are.
    """
    _copy_index(repository)
    root = os.fsencode(repository.root)

    @functools.cache
    def is_real_folder(path: bytes) -> bool:
        return not path or (is_real_folder(os.path.dirname(path)) and stat.S_ISDIR(_mode(root + b"/" + path)))

    def is_file(path: bytes) -> bool:
        mode = _mode(root + b"/" + path) if is_real_folder(os.path.dirname(path)) else 0
        return stat.S_ISREG(mode) or stat.S_ISLNK(mode)

    tracked, unread = {}, set()
    for line in _fields(repository.inspect("ls-files", "-z", "--stage", "-t")):
        facts, _, path = line.partition(b"\t")
        flag, mode, object_id, _ = facts.split()
        tracked[path] = b"%s %s\t%s\0" % (mode, object_id, path)
        outside_sparse_checkout = flag == b"S" and not is_file(path)
        if mode.decode() == SUBMODULE or outside_sparse_checkout:
            unread.add(path)
    untracked = _untracked(repository)
    files = {path for path in (*tracked, *untracked) if path not in unread and is_file(path)}
    secrets = _secrets_among(repository, untracked)
    files.difference_update(secrets)
    filters = _fields(repository.inspect("check-attr", "-z", "--stdin", "filter", stdin=b"\0".join(files)))
    unread |= {path for path, name in zip(filters[::3], filters[2::3], strict=True) if name in _KEPT_FILTERS}

    (repository.scratch_git_dir / "index").unlink(missing_ok=True)
    with _raw_bytes(repository):
        # The old entries supply the modes where the file system has none.
        entries = b"".join(entry for path, entry in tracked.items() if path in files or path in unread)
        repository.inspect("update-index", "-z", "--index-info", stdin=entries)
        paths = b"".join(path + b"\0" for path in sorted(files - unread))
        repository.inspect("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
    tree = repository.inspect("write-tree", "--missing-ok").decode().strip()
    return tree, tuple(map(_text, secrets[:MOST_LEFT_OUT]))


def _copy_index(repository: Repository) -> None:
    (repository.scratch_git_dir / "index").unlink(missing_ok=True)
    for file in (*repository.git_folder.glob("index"), *repository.git_folder.glob("sharedindex.*")):
        # With its time, by which git knows the entries that it cannot trust.
        shutil.copy2(file, repository.scratch_git_dir)


@contextmanager
def _raw_bytes(repository: Repository) -> Iterator[None]:
    attributes = repository.scratch_git_dir / "info/attributes"
    own = attributes.read_bytes() if attributes.exists() else b""
    attributes.write_bytes(_RAW)
    try:
        yield
    finally:
        attributes.write_bytes(own)


def _mode(path: bytes) -> int:
    try:
        return os.lstat(path).st_mode
    except FileNotFoundError:
        return 0


def _fields(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]


def _text(name: bytes) -> str:
    return name.decode(errors="backslashreplace")
