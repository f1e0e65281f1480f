"""Reads and replaces one file of a working tree: atomically, never through a link, never over unseen bytes."""

import ctypes
import errno
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from patchtrail_contracts.base import digest
from patchtrail_contracts.workspace import EXECUTABLE, PLAIN, SYMLINK, Mode

CHANGED = "it was changed by someone else"
_LIBC = ctypes.CDLL(None, use_errno=True)
# Linux and macOS have the same call under two names, and the same flag for it.
_RENAME = getattr(_LIBC, "renameat2", None) or getattr(_LIBC, "renameatx_np", None)
_EXCHANGE = 2


class Content(NamedTuple):
    data: bytes
    mode: Mode


class FileConflict(Exception):
    """Why a file was left as it is."""


class Place:
    """A path in a working tree, and beside it the spare name through which its contents come and go."""

    def __init__(self, root: Path, path: str) -> None:
        self._root = root
        *self._folders, self._name = path.split("/")
        self._spare = f".patchtrail-{digest(self._name.encode())[:12]}"

    def read(self) -> Content | None:
        """As for git, what lies beyond a link is not there."""
        try:
            with self._folder() as folder:
                return _read(folder, self._name)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def replace(self, found: Content | None, new: Content | None) -> None:
        """Make the file `new` if it still is `found`.

        A check and then a write would leave a gap. So the old file is moved aside in the very step that replaces it,
        is checked there, and goes back if someone has changed it.
        """
        with self._folder(make=new is not None) as folder:
            within = {"src_dir_fd": folder, "dst_dir_fd": folder}
            try:
                if new:
                    self._prepare(folder, new, found)
                if _read(folder, self._name) != found:
                    raise FileConflict(CHANGED)
                if found is None:
                    _move_to_free_name(folder, self._spare, self._name)
                elif new is None:
                    os.rename(self._name, self._spare, **within)
                    if _read(folder, self._spare) != found:
                        _move_to_free_name(folder, self._spare, self._name)
                        raise FileConflict(CHANGED)
                elif not _exchange(folder, self._spare, self._name):
                    os.rename(self._spare, self._name, **within)
                elif _read(folder, self._spare) != found:
                    _exchange(folder, self._spare, self._name)
                    raise FileConflict(CHANGED)
            finally:
                self._drop_spare(folder, [content for content in (found, new) if content])
        if new is None:
            self.prune()

    def tidy(self, known: Collection[Content]) -> None:
        """Remove what a write that was killed left under the spare name."""
        with suppress(FileNotFoundError, NotADirectoryError), self._folder() as folder:
            self._drop_spare(folder, known)

    def prune(self) -> None:
        """Remove the folders above the path that are empty."""
        for depth in reversed(range(len(self._folders))):
            try:
                with self._folder(depth=depth) as parent:
                    os.rmdir(self._folders[depth], dir_fd=parent)
            except FileNotFoundError:
                continue
            except OSError:
                return

    def _drop_spare(self, folder: int, known: Collection[Content]) -> None:
        if spare := _read(folder, self._spare):
            if not any(content.data.startswith(spare.data) for content in known):
                raise FileConflict(
                    f"it was changed during a write, and that version is kept beside it as {self._spare}"
                )
            os.unlink(self._spare, dir_fd=folder)

    def _prepare(self, folder: int, new: Content, found: Content | None) -> None:
        if new.mode == SYMLINK:
            os.symlink(new.data, self._spare, dir_fd=folder)
            return
        old = os.lstat(self._name, dir_fd=folder) if found and found.mode != SYMLINK else None
        permissions = 0o600 if old else 0o777 if new.mode == EXECUTABLE else 0o666
        descriptor = os.open(self._spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions, dir_fd=folder)
        with open(descriptor, "wb") as file:
            file.write(new.data)
            file.flush()
            if old and found:
                with suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                bits = stat.S_IMODE(old.st_mode)
                if new.mode != found.mode:
                    bits = bits | (bits & 0o444) >> 2 if new.mode == EXECUTABLE else bits & ~0o111
                os.fchmod(descriptor, bits)
            os.fsync(descriptor)

    @contextmanager
    def _folder(self, *, make: bool = False, depth: int | None = None) -> Iterator[int]:
        """Opened name by name, so that a link put in the way at any moment is not followed."""
        folder = os.open(self._root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in self._folders[:depth]:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
                    raise NotADirectoryError(errno.ENOTDIR, f"its folder {name} is a symbolic link")
                parent, folder = folder, os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(parent)
            yield folder
        finally:
            os.close(folder)


def _read(folder: int, name: str) -> Content | None:
    """A folder is no file, as for git."""
    try:
        mode = os.lstat(name, dir_fd=folder).st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        return None
    if stat.S_ISLNK(mode):
        return Content(os.fsencode(os.readlink(name, dir_fd=folder)), SYMLINK)
    if not stat.S_ISREG(mode):
        raise FileConflict("it is not an ordinary file")
    with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder), "rb") as file:
        return Content(file.read(), EXECUTABLE if mode & stat.S_IXUSR else PLAIN)


def _exchange(folder: int, one: str, other: str) -> bool:
    """Swap two files in one step. False where the file system cannot."""
    if _RENAME is None:
        return False
    if _RENAME(folder, os.fsencode(one), folder, os.fsencode(other), _EXCHANGE) == 0:
        return True
    code = ctypes.get_errno()
    if code in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        return False
    raise OSError(code, os.strerror(code))


def _move_to_free_name(folder: int, source: str, target: str) -> None:
    try:
        os.link(source, target, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    except FileExistsError:
        raise FileConflict("something else has taken its name") from None
    except OSError as error:
        # Some file systems have no hard links.
        if error.errno not in (errno.EPERM, errno.ENOTSUP) or _read(folder, target):
            raise
        os.rename(source, target, src_dir_fd=folder, dst_dir_fd=folder)
    else:
        os.unlink(source, dir_fd=folder)
