"""The commits and tags that lead up to a commit, and nothing that came later. Everything here blocks."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from patchtrail_contracts.base import Value

#: How far back a history goes that has to travel through the ledger.
MOST_SENT = 1000
TAG_LINES = ("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")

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
