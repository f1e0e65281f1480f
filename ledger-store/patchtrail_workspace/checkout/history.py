"""Copies a checkout's history up to one commit."""

import shutil
from pathlib import Path

from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.history import TAG_LINES, Ancestry, ancestry

MOST_COMMITS = 50_000
#: Of a repository whose packs are larger, only the newest commits come with their files.
SMALL_REPOSITORY_BYTES = 64 * 2**20
NEWEST_COMMITS = 100


def tag_lines(repository: Repository) -> str:
    return repository.git(*TAG_LINES)


def ancestry_of(repository: Repository, commit: str, most: int) -> Ancestry:
    if (shallow := repository.common_folder / "shallow").is_file():
        shutil.copyfile(shallow, repository.scratch_git_dir / "shallow")
    return ancestry(repository.inspect, repository.scratch_git_dir, commit, tag_lines(repository), most)


def copy_objects(repository: Repository, commit: str, found: Ancestry, objects: Path, held: str | None) -> None:
    """Add a pack to the folder `objects`, which may hold an earlier copy, up to the ancestor `held`."""
    size = sum(pack.stat().st_size for pack in (repository.common_folder / "objects/pack").glob("*.pack"))
    with_files = MOST_COMMITS if size <= SMALL_REPOSITORY_BYTES else NEWEST_COMMITS

    def listed(most: int, *options: str, suffix: str = "") -> bytes:
        revisions = [f"{commit}{suffix}", *([f"^{held}{suffix}"] if held else [])]
        return repository.inspect("rev-list", f"-{most}", *options, *revisions, "--")

    # A partial clone lacks old files. The commit's own are listed apart, as it may share some with such a commit.
    files = ("--objects", "--missing=allow-any")
    names = listed(MOST_COMMITS) + listed(with_files, *files) + listed(1, *files, suffix="^{tree}")
    repository.inspect(
        *("pack-objects", "-q", "--window=0", "--compression=1", objects / "pack/pack"),
        stdin=names + "".join(f"{name}\n" for name in (*found.shallow, *found.tags.values())).encode(),
        GIT_OBJECT_DIRECTORY=str(objects),
        GIT_ALTERNATE_OBJECT_DIRECTORIES=str(repository.scratch_git_dir / "objects"),
    )
