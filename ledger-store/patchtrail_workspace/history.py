"""The commits and tags that lead up to a commit, and nothing that came later. Everything here blocks."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.redaction import redact
from patchtrail_workspace.folders import scratch_folder
from patchtrail_workspace.git import NO_CONFIG
from patchtrail_workspace.git import git as run_git

#: How far back a history goes that has to travel through the ledger.
MOST_SENT = 1000
TAG_LINES = ("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
MOST_SUBJECTS = 50

Git = Callable[..., bytes]


class Ancestry(NamedTuple):
    commits: Collection[str]
    #: The commits whose parents are left out.
    shallow: list[str]
    #: Each tag's object, by its ref.
    tags: dict[str, str]


class PackedHistory(Value):
    """Commits and tags with no trees, so that nothing which was ever deleted from a repository enters the ledger."""

    pack: bytes
    shallow: list[str]
    tags: dict[str, str]


def ancestry(git: Git, git_folder: Path, commit: str, tag_lines: str, most: int) -> Ancestry:
    """`tag_lines` is what git prints for TAG_LINES."""
    lines = git("rev-list", "--parents", f"-{most}", commit, "--").decode().splitlines()
    parents = {first: rest for first, *rest in map(str.split, lines)}
    cut = (git_folder / "shallow").read_text().split() if (git_folder / "shallow").is_file() else []
    # One step further, or a late merge of an old branch would itself be cut off from both its parents.
    edge = sorted({parent for each in parents.values() for parent in each} - parents.keys())
    commits = {*parents, *edge}
    tags = (line.rstrip(" ").split(" ") for line in tag_lines.split("\n") if line)
    reached = {ref: names[0] for ref, *names in tags if names[-1] in commits and ref.isprintable()}
    return Ancestry(commits, edge + [each for each in cut if each in parents], reached)


def packed(git: Git, found: Ancestry) -> bytes:
    """A PackedHistory, as it is stored."""
    names = "".join(f"{name}\n" for name in (*sorted(found.commits), *found.tags.values()))
    pack = git("pack-objects", "--stdout", "-q", stdin=names.encode())
    return msgspec.msgpack.encode(PackedHistory(pack, found.shallow, found.tags))


def subjects(git: Git, commit: str) -> tuple[str, ...]:
    """Of the latest commits, newest first. Merges and bots, which can outnumber people, have a style of their own."""
    options = ("--no-merges", f"-{10 * MOST_SUBJECTS}", "--no-commit-header", "--format=%an%x00%s")
    lines = git("rev-list", *options, commit, "--").decode(errors="replace").split("\n")
    commits = (line.partition("\0") for line in lines)
    written = [subject for author, _, subject in commits if subject and not author.endswith("[bot]")]
    return tuple(redact(subject)[:200] for subject in written[:MOST_SUBJECTS])


def subjects_in(stored: bytes, commit: str) -> tuple[str, ...]:
    """`stored` is a PackedHistory."""
    found = msgspec.msgpack.decode(stored, type=PackedHistory)
    with scratch_folder() as folder:
        run = partial(run_git, cwd=folder, env=NO_CONFIG | {"GIT_DIR": str(folder)})
        run("init", "-q", "--bare", "--template=")
        run("index-pack", "--stdin", stdin=found.pack)
        if found.shallow:
            (folder / "shallow").write_text("".join(f"{name}\n" for name in found.shallow))
        return subjects(run, commit)
