"""Makes the `.git` of a working copy from nothing, so that it has no remote, hook or setting of the user's.

Its objects lie beside the files, and are mounted apart: a sandbox that copies the workspace need not copy them.
Every method blocks.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from patchtrail_sandbox.plan import RUN
from patchtrail_workspace.checkout import history
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import NO_CONFIG, git
from patchtrail_workspace.history import PackedHistory
from patchtrail_workspace.objects import RAW_ATTRIBUTES

OBJECTS = f"{RUN}/git-objects"
_MOST_PACKS = 100
# The index must stay good for files that are linked, copied or seen through an overlay.
_CONFIG = """[core]
repositoryformatversion = 0
checkStat = minimal
trustctime = false
[gc]
auto = 0
[user]
name = Sandbox
email = sandbox@localhost
"""
# What the sandbox itself lays in a workspace.
_EXCLUDED = "__pycache__/\n.venv/\nvenv/\nnode_modules/\n"
_DATE = "2000-01-01T00:00:00Z"


class GitFolder:
    def __init__(self, copy: Path) -> None:
        self._copy, self._folder = copy, copy / "files/.git"
        self._head, self._shallow, self._tags = "", list[str](), dict[str, str]()
        (copy / "objects/pack").mkdir(parents=True)
        for name in ("objects/info", "refs/heads", "refs/tags", "info", "hooks"):
            (self._folder / name).mkdir(parents=True)
        texts = {"HEAD": "ref: refs/heads/main\n", "config": _CONFIG, "info/exclude": _EXCLUDED}
        self._write(texts | {"info/attributes": RAW_ATTRIBUTES})

    def copy_history(self, repository: Repository, commit: str, earlier: Sequence[Path]) -> None:
        """The packs of an `earlier` copy are shared, if it was made for an ancestor."""
        found, held = history.ancestry_of(repository, commit, history.MOST_COMMITS), None
        for other in earlier:
            its_commit = (other / "commit").read_text() if (other / "commit").exists() else ""
            if its_commit in found.commits and len(list(other.glob("objects/pack/*.pack"))) < _MOST_PACKS:
                held = its_commit
                for file in other.glob("objects/pack/*"):
                    os.link(file, self._copy / "objects/pack" / file.name)
                shutil.copy2(other / "files/.git/index", self._folder)
                break
        history.copy_objects(repository, commit, found, self._copy / "objects", held)
        (self._copy / "commit").write_text(commit)
        self._head, self._shallow, self._tags = commit, found.shallow, found.tags

    def unpack_history(self, stored: bytes, commit: str) -> None:
        """Raises GitError or ValueError if it is damaged."""
        found = msgspec.msgpack.decode(stored, type=PackedHistory)
        self._git("index-pack", "--stdin", stdin=found.pack)
        self._git("cat-file", "commit", commit)
        self._head, self._shallow, self._tags = commit, found.shallow, found.tags

    def commit_snapshot(self, pack: bytes, tree: str) -> None:
        """Add the snapshot's objects, and a commit of them unless the history ends in one."""
        self._git("index-pack", "--stdin", stdin=pack)
        if not (self._head and self._git("cat-file", "commit", self._head).startswith(f"tree {tree}")):
            self._head = self._git("commit-tree", "-m", "Snapshot", *(["-p", self._head] if self._head else []), tree)

    def finish(self, branch: str | None, large_files: Sequence[str]) -> None:
        refs = self._tags | ({f"refs/heads/{branch}": self._head} if branch else {})
        self._write(
            {"HEAD": f"{self._head}\n"} | ({"shallow": "\n".join([*self._shallow, ""])} if self._shallow else {})
        )
        self._git("read-tree", "--reset", "-i", "HEAD")
        # With this, `git status` need not read every file.
        self._git("update-index", "-q", "--ignore-submodules", "--refresh")
        if large_files:
            paths = [path for path in self._git("ls-files", "-z").split("\0") if path in large_files]
            self._git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=os.fsencode("\0".join(paths)))
        self._write(
            {
                "HEAD": f"ref: refs/heads/{branch}\n" if branch else f"{self._head}\n",
                "packed-refs": "".join(f"{refs[ref]} {ref}\n" for ref in sorted(refs)),
                "objects/info/alternates": f"{OBJECTS}\n",
            }
        )

    def _write(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            (self._folder / name).write_text(text, "utf-8")

    def _git(self, *arguments: str, stdin: bytes = b"") -> str:
        env = {"GIT_DIR": str(self._folder), "GIT_OBJECT_DIRECTORY": str(self._copy / "objects")}
        env |= {"GIT_AUTHOR_DATE": _DATE, "GIT_COMMITTER_DATE": _DATE}
        return os.fsdecode(git(*arguments, cwd=self._folder.parent, stdin=stdin, env=NO_CONFIG | env)).strip("\n")
