"""A repository on a git server. Each operation has a scratch repository of its own, and every method blocks."""

import asyncio
import base64
import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from patchtrail_contracts.redaction import redact
from patchtrail_contracts.settings import Snapshot
from patchtrail_forge.addresses import is_under, project_url
from patchtrail_forge.port import Account, ForgeError, Pull
from patchtrail_forge.push_refusals import refusing_rule
from patchtrail_forge.tokens import token_source
from patchtrail_workspace.folders import scratch_folder
from patchtrail_workspace.git import NO_CONFIG, WHOLE_DIFF, GitError, git
from patchtrail_workspace.history import MOST_SENT, TAG_LINES, ancestry, packed

STALLED_AFTER_S = 60
_NO_TOKEN = re.compile(r"could not read (Username|Password)|Authentication failed")


class Remote:
    def __init__(self, url: str, account: Account) -> None:
        self._url = self._address = url
        self._token_source = None
        if is_under(url, account.site.url):
            self._token_source = token_source(account, project_url(url))
            if account.site.kind == "gitlab":
                self._address = f"{project_url(url)}.git"  # GitLab would redirect there.

    def default_branch(self) -> str:
        with self._scratch("read") as run:
            found = re.match(r"ref: refs/heads/(\S+)\tHEAD", run("ls-remote", "--symref", "origin", "HEAD").decode())
        if not found:
            raise ForgeError(f"{self._url} has no default branch with a commit; push one first.")
        return found[1]

    def tip(self, branch: str) -> str | None:
        ref = f"refs/heads/{branch}"
        with self._scratch("read") as run:
            lines = run("ls-remote", "origin", ref).decode().splitlines()
        return next((line.split()[0] for line in lines if line.endswith(f"\t{ref}")), None)

    def contains(self, branch: str, commit: str) -> bool:
        with self._scratch("read") as run:
            run("fetch", "-q", "--no-tags", "--filter=tree:0", "origin", f"refs/heads/{branch}")
            return commit.encode() in run("rev-list", "FETCH_HEAD").split()

    def download(
        self, branch: str | None, known: Container[str], commit: str | None = None
    ) -> tuple[Snapshot, bytes, bytes | None]:
        """A commit or the tip of a branch, a pack of its tree without the `known` objects, and its packed history."""
        branch = None if commit else branch or self.default_branch()
        with self._scratch("read") as run:
            run("fetch", "-q", "--no-tags", "--depth=1", "origin", commit or f"refs/heads/{branch}")
            commit, tree = run("rev-parse", "FETCH_HEAD^{commit}", "FETCH_HEAD^{tree}").decode().split()
            objects = run("rev-list", "--objects", "--no-object-names", tree).decode().split()
            wanted = "".join(f"{name}\n" for name in objects if name not in known)
            pack = run("pack-objects", "--stdout", "-q", "--window=0", stdin=wanted.encode())
        return Snapshot(commit, tree, branch), pack, self._history(commit)

    def _history(self, commit: str) -> bytes | None:
        """None if the server will not give it: most tests do without."""
        with suppress(ForgeError), self._scratch("read") as run:
            # With a ref to store it under, git also brings the tags that point into what it fetched.
            run("fetch", "-q", f"--depth={MOST_SENT}", "--filter=tree:0", "origin", f"{commit}:refs/heads/base")
            folder = Path(os.fsdecode(run("rev-parse", "--absolute-git-dir")).removesuffix("\n"))
            return packed(run, ancestry(run, folder, commit, os.fsdecode(run(*TAG_LINES)), MOST_SENT))
        return None

    def pull_patch(self, pull: Pull) -> tuple[str, bytes]:
        """The merge base, and the diff from there. A forge's own diff leaves out binary files and large changes."""
        with self._scratch("read") as run:
            wanted = (f"{pull.base}:refs/base", f"{pull.head_ref}:refs/head")
            run("fetch", "-q", "--no-tags", "--filter=tree:0", "--", "origin", *wanted)
            if run("rev-parse", "refs/head").decode().strip() != pull.head:
                raise ForgeError(f"{pull.url} was pushed to just now; check it again.")
            base = run("merge-base", "refs/base", "refs/head").decode().strip()
        with self._scratch("read") as run:
            run("fetch", "-q", "--no-tags", "--depth=1", "origin", base, pull.head)
            return base, run(*WHOLE_DIFF, base, pull.head)

    def read_file(self, revision: str, path: str) -> bytes:
        """Empty if there is no such file."""
        with self._scratch("read") as run:
            run("fetch", "-q", "--no-tags", "--depth=1", "--filter=blob:limit=64k", "--", "origin", revision)
            entry = run("ls-tree", "FETCH_HEAD", "--", path).split()
            return run("cat-file", "blob", entry[2].decode()) if entry and entry[0].startswith(b"100") else b""

    def read_commit(self, commit: str) -> bytes:
        with self._scratch("read") as run:
            run("fetch", "-q", "--no-tags", "--depth=1", "--filter=tree:0", "origin", commit)
            return run("cat-file", "commit", commit)

    def try_push(self, branch: str) -> None:
        """Go as far as a push would before it sends anything."""
        with self._scratch("push to") as run:
            run("push", "--dry-run", "origin", f":refs/heads/{branch}")

    def push(self, branch: str, commit: str, parent: str, pack: bytes, upstream: "Remote | None" = None) -> None:
        """Never by force: the branch is new, or it is at `parent`. A fork gets that from its `upstream`."""
        with self._scratch("push to") as run:
            if upstream:
                run("fetch", "-q", "--no-tags", "origin", parent, remote=upstream)
            else:
                run("fetch", "-q", "--no-tags", "--depth=1", "origin", parent)
            run("index-pack", "--stdin", "--fix-thin", stdin=pack)
            run("push", "-q", "origin", f"{commit}:refs/heads/{branch}")

    @contextmanager
    def _scratch(self, purpose: str) -> Iterator[Callable[..., bytes]]:
        with scratch_folder() as folder:

            def run(*arguments: str, stdin: bytes = b"", remote: Remote = self) -> bytes:
                return remote._git(folder, arguments, stdin)

            try:
                run("init", "-q", "--bare", "--template=")
                yield run
            except GitError as error:
                if rule := refusing_rule(str(error)):
                    raise ForgeError(f"A rule of {self._url} refuses the push: {rule}") from None
                said = " ".join(str(error).split())[:300]
                said = "the token is missing or wrong" if _NO_TOKEN.search(said) else said
                raise ForgeError(f"Git cannot {purpose} {self._url} ({said}); check the URL and the token.") from None

    def _git(self, folder: Path, arguments: tuple[str, ...], stdin: bytes, refused: str | None = None) -> bytes:
        token = self._token(refused)
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode() if token else ""
        try:
            return git(*arguments, cwd=folder, stdin=stdin, env=self._environment(basic) | {"GIT_DIR": str(folder)})
        except GitError as error:
            if refused is None and _NO_TOKEN.search(str(error)) and self._token(token) != token:
                return self._git(folder, arguments, stdin, token)
            raise GitError(redact(str(error), [token, basic])) from None

    def _token(self, refused: str | None) -> str:
        return asyncio.run(self._token_source(refused)) if self._token_source else ""

    def _environment(self, basic: str) -> dict[str, str]:
        """The settings go there, because every user of the host can read a command line."""
        settings = {"remote.origin.url": self._address, "http.lowSpeedLimit": "1"}
        settings["http.lowSpeedTime"] = str(STALLED_AFTER_S)
        # A redirect could lead the token to another host, or a shared gateway out of what it may read.
        settings["http.followRedirects"] = "false"
        if basic:
            settings["http.extraHeader"] = f"Authorization: Basic {basic}"
        if authorities := os.environ.get("SSL_CERT_FILE"):
            settings["http.sslCAInfo"] = authorities
        env = NO_CONFIG | {"GIT_ALLOW_PROTOCOL": "http:https:file", "GIT_ASKPASS": "", "SSH_ASKPASS": ""}
        env["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env
