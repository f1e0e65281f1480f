"""A user's repository, and a scratch git folder through which git can read it without obeying it.

A repository's configuration can name commands: filters, hooks, a file-system monitor, a signer, a remote to fetch
missing objects from. The scratch git folder shares the objects and the working tree, and only
those settings that are plain data. So none of those commands exists for it, and what it writes is thrown away.
"""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import DEFAULT_AUTHOR, Identity
from patchtrail_workspace.folders import scratch_folder
from patchtrail_workspace.git import NO_CONFIG, GitError, git

_RUN_NOTHING = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_PLAIN_SETTINGS = (
    *("core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode"),
    *("core.excludesfile", "core.attributesfile", "core.sharedrepository"),
    *("user.signingkey", "gpg.format"),
)
# These name commands, so they count only in the user's own configuration.
_SIGNER = re.compile(r"gpg\.(?:\w+\.)?program|gpg\.ssh\.defaultkeycommand")


class Repository:
    def __init__(self, path: Path) -> None:
        if not os.path.isdir(path):
            raise BadInput(f"There is no folder {path}; name a git repository.")
        self.root = path.resolve()
        try:
            facts = self.git("rev-parse", "--is-bare-repository", "--show-object-format", "--absolute-git-dir")
            bare, object_format, git_folder = facts.split("\n", 2)
            self.bare, self.git_folder = bare == "true", Path(git_folder)
            self.common_folder = (self.root / self.git("rev-parse", "--git-common-dir")).resolve()
            self.root = self.git_folder if self.bare else Path(self.git("rev-parse", "--show-toplevel"))
        except GitError as error:
            if "not a git repository" in str(error):
                raise BadInput(f"{path} is not a git repository; run `git init` there and commit.") from None
            raise BadInput(f"Git cannot open {path}: {' '.join(str(error).split())}") from None
        if object_format != "sha1":
            raise BadInput(f"{self.root} names its objects by SHA-256, which is not supported; use a SHA-1 clone.")
        if not self.resolve("HEAD"):
            raise BadInput(f"{self.root} has no commits on its current branch; commit something first.")
        self._settings = self._read_settings()
        self._scratch = ExitStack()
        self.scratch_git_dir = self._scratch.enter_context(scratch_folder())
        self._prepare_scratch_git_dir()

    def close(self) -> None:
        self._scratch.close()

    def git(self, *arguments: str, **env: str) -> str:
        """Git in the real repository: only for refs and configuration, which never open the index or a file."""
        return os.fsdecode(git(*_RUN_NOTHING, *arguments, cwd=self.root, env=env)).removesuffix("\n")

    def inspect(self, *arguments: str | Path, stdin: bytes = b"", **env: str) -> bytes:
        """Git in the scratch git folder."""
        settings = [word for key, value in self._settings.items() for word in ("-c", f"{key}={value}")]
        places = {"GIT_DIR": str(self.scratch_git_dir), "GIT_WORK_TREE": str(self.root)}
        return git(*settings, *arguments, cwd=self.root, stdin=stdin, env={**NO_CONFIG, **places, **env})

    def resolve(self, ref: str) -> str | None:
        try:
            return self.git("rev-parse", "--quiet", "--verify", ref)
        except GitError:
            return None

    def enabled(self, key: str, default: bool) -> bool:
        return self._settings.get(key, str(default)).lower() not in ("false", "no", "off", "0", "")

    def author(self) -> Identity:
        given = {name: os.environ[name] for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL") if name in os.environ}
        try:
            ident = self.git("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT", **given)
        except GitError:
            return DEFAULT_AUTHOR
        name, _, rest = os.fsencode(ident).decode(errors="replace").partition(" <")
        return Identity(name, rest.partition(">")[0])

    def hooks_folder(self) -> Path:
        # Not through `self.git`, which points git away from the hooks. This command runs none.
        return self.root / os.fsdecode(git("rev-parse", "--git-path", "hooks", cwd=self.root)).removesuffix("\n")

    def require_working_tree(self) -> None:
        if self.bare:
            raise BadInput(f"{self.root} is a bare repository and has no files to edit; use a clone of it.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps two operations apart. The lock is on the folder itself, so a crash leaves nothing behind."""
        descriptor = os.open(self.git_folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def _read_settings(self) -> dict[str, str]:
        fields = self.git("config", "--list", "--show-scope", "-z").split("\0")[:-1]
        settings = {}
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = entry.partition("\n")
            if key in (*_PLAIN_SETTINGS, "commit.gpgsign", "format.signoff") or (
                _SIGNER.fullmatch(key) and scope in ("system", "global")
            ):
                settings[key] = value if has_value else "true"
        return settings

    def _prepare_scratch_git_dir(self) -> None:
        for folder in ("objects/info", "refs", "info"):
            (self.scratch_git_dir / folder).mkdir(parents=True)
        (self.scratch_git_dir / "HEAD").write_text("ref: refs/heads/none\n")
        (self.scratch_git_dir / "objects/info/alternates").write_bytes(
            os.fsencode(self.common_folder / "objects") + b"\n"
        )
        for name in ("info/exclude", "info/attributes"):
            if (self.common_folder / name).is_file():
                shutil.copyfile(self.common_folder / name, self.scratch_git_dir / name)
