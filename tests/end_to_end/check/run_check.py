"""Hands a set of edits to the real `patchtrail check`."""

from patchtrail_contracts.base import digest
from tests.support.calc_project import PYTEST
from tests.support.repos import git, make_repo, write_files


def edit(folder, files):
    """`files` maps each path to its new text, or to None to delete it."""
    write_files(folder, {path: content for path, content in files.items() if content is not None})
    for path in (path for path, content in files.items() if content is None):
        (folder / path).unlink()


def patch_of(repo, files):
    edit(repo, files)
    git(repo, "add", "-Af")
    patch = git(repo, "diff", "--cached", "--binary")
    git(repo, "reset", "-q", "--hard")
    return patch


def check(cli, folder, base, files, test=PYTEST):
    # One repository for each base, so that the base's test results are reused.
    repo = folder.parent / f"project-{digest(repr(base).encode())[:8]}"
    if not repo.exists():
        make_repo(repo, base)
    (folder / "change.patch").write_bytes(patch_of(repo, files))
    return cli("check", folder / "change.patch", "--repo", repo, "--test", test, "--json")
