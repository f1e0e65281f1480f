import os

import pytest

from patchtrail_contracts.base import Blob
from patchtrail_contracts.checkout_operations import WriteFiles
from patchtrail_contracts.workspace import FileVersion, FileWrite
from patchtrail_workspace.checkout import files, perform
from patchtrail_workspace.objects import File
from tests.integration.workspace.checkout_run import CheckoutRun, everything
from tests.support.repos import git, write_files

AGENTS = b"one\n2\n3\n4\n5\n6\n"


async def edited(resources, repo, mode="in_place", **more):
    return await (await CheckoutRun(resources).start(repo, mode)).edit({"a.txt": AGENTS, "src/b.txt": b"B\n", **more})


def conflicts(result):
    return {conflict.path: conflict.reason for conflict in result.conflicts}


@pytest.mark.parametrize("can_exchange", [True, False])
async def test_every_kind_of_edit_is_written_and_then_rolled_straight_back(resources, repo, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(files, "_RENAME", None)
    write_files(repo, {"gbk.txt": "中\r\n文".encode("gbk"), "untracked": "mine\n"})
    (repo / "a.txt").chmod(0o640)
    before = everything(repo)
    trip = await edited(resources, repo)
    await trip.write("sync")
    await trip.edit(
        {
            "a.txt": File(b"again\n", "100755"),
            "gbk.txt": None,
            "gbk.txt/now a folder": b"x",
            "docs/c.txt": None,
            "docs": File(b"src", "120000"),
            "新/deep/c.txt": File(b"c\n", "100755"),
        }
    )
    assert conflicts(await trip.write("sync")) == {}
    assert (repo / "a.txt").stat().st_mode & 0o777 == 0o750
    assert (os.readlink(repo / "docs"), os.access(repo / "新/deep/c.txt", os.X_OK)) == ("src", True)
    restored = await trip.write("restore")
    assert conflicts(restored) == {}
    assert everything(repo) == before
    audit = next(change for change in restored.changes if change.path == "a.txt")
    assert await resources.ledger.read(audit.before.content) == b"again\n"


@pytest.mark.parametrize("purpose", ["sync", "apply"])
async def test_one_changed_file_keeps_all_from_being_written(resources, repo, purpose):
    trip = await edited(resources, repo, **{".env": b"new\n"})
    write_files(repo, {"src/b.txt": "mine\n", ".env": "TOKEN=1\n"})
    before = everything(repo)
    result = await trip.write(purpose)
    assert (result.written, list(conflicts(result))) == ((), [".env", "src/b.txt"])
    assert everything(repo) == before


@pytest.mark.parametrize("new", [b"B\n", None])
async def test_a_save_in_the_last_instant_is_put_back_and_so_is_the_rest(resources, repo, monkeypatch, new):
    trip = await (await edited(resources, repo)).edit({"src/b.txt": new, "docs/c.txt": None})
    expected, saves = everything(repo), [b"mine\n"]
    expected["src/b.txt"] = (expected["src/b.txt"][0], b"mine\n")

    def after_a_save(move):
        def moved(*arguments, **options):
            if "b.txt" in arguments and saves:
                (repo / "src/b.txt").write_bytes(saves.pop())
            return move(*arguments, **options)

        return moved

    monkeypatch.setattr(files, "_exchange", after_a_save(files._exchange))
    monkeypatch.setattr(os, "rename", after_a_save(os.rename))
    result = await trip.write("sync")
    assert (result.written, list(conflicts(result))) == ((), ["src/b.txt"])
    assert everything(repo) == expected


async def test_a_rollback_leaves_what_the_user_changed_and_merge_takes_out_only_the_agents_hunks(resources, repo):
    trip = await edited(resources, repo, **{"docs/c.txt": b"C\n", "new.txt": b"new\n"})
    await trip.write("sync")
    write_files(repo, {"a.txt": AGENTS + b"mine\n", "docs/c.txt": "C, and mine\n", "new.txt": "new\nmine\n"})
    result = await trip.write("rollback")
    assert (result.written, list(conflicts(result))) == (("src/b.txt",), ["a.txt", "docs/c.txt", "new.txt"])
    result = await trip.write("rollback", merge=True)
    assert (result.written, list(conflicts(result))) == (("a.txt",), ["docs/c.txt", "new.txt"])
    assert (repo / "a.txt").read_bytes() == b"1\n2\n3\n4\n5\n6\nmine\n"
    assert (repo / "docs/c.txt").read_bytes() == b"C, and mine\n"
    assert await resources.ledger.read(result.changes[0].before.content) == AGENTS + b"mine\n"


async def test_nothing_is_written_through_a_link(resources, repo, tmp_path):
    trip = await edited(resources, repo)
    for name in ("src", "a.txt"):
        (repo / name).symlink_to((repo / name).rename(tmp_path / name))
    before = everything(tmp_path)
    assert list(conflicts(await trip.write("sync"))) == ["a.txt", "src/b.txt"]
    assert everything(tmp_path) == before


@pytest.mark.parametrize("path", ["../outside", ".git/hooks/pre-commit"])
def test_a_bad_path_in_an_operation_is_refused_here_too(repo, tmp_path, path):
    blob, before = Blob.of(b"x"), everything(tmp_path)
    outcome = perform(str(repo), WriteFiles((FileWrite(path, (None,), FileVersion(blob)),), {blob.blob: b"x"}, False))
    assert list(conflicts(outcome)) == [path]
    assert everything(tmp_path) == before


@pytest.mark.parametrize("by", ["autocrlf", "attribute"])
async def test_a_checkout_with_converted_line_ends_keeps_them(resources, repo, by):
    if by == "autocrlf":
        git(repo, "config", "core.autocrlf", "true")
    else:
        write_files(repo, {".git/info/attributes": "*.txt text eol=crlf\n"})
    (repo / "a.txt").unlink()
    git(repo, "checkout", "a.txt")
    before = everything(repo)
    in_place = await CheckoutRun(resources).start(repo, "in_place")
    assert (await resources.trees.read((await in_place.run()).workspace, "a.txt")).content.startswith(b"1\r\n")

    trip = await edited(resources, repo, "branch", **{"new.txt": b"n\n"})
    assert (await trip.run()).started.snapshot.left_out == ()
    assert conflicts(await trip.write("apply")) == {}
    written = [(repo / path).read_bytes() for path in ("a.txt", "src/b.txt", "new.txt")]
    assert written == [AGENTS.replace(b"\n", b"\r\n"), b"B\n", b"n\r\n"]
    assert conflicts(await trip.write("rollback")) == {}
    assert everything(repo) == before

    await trip.write("apply")
    write_files(repo, {"a.txt": written[0] + b"mine\r\n"})
    assert conflicts(await trip.write("rollback", merge=True)) == {}
    assert (repo / "a.txt").read_bytes() == before["a.txt"][1] + b"mine\r\n"


async def test_modes_that_git_is_told_to_ignore_are_no_conflict(resources, repo):
    git(repo, "config", "core.fileMode", "false")
    (repo / "a.txt").chmod(0o755)
    before = everything(repo)
    trip = await edited(resources, repo, "branch")
    assert conflicts(await trip.write("apply")) == conflicts(await trip.write("rollback")) == {}
    assert everything(repo) == before


async def test_applying_twice_is_applying_once(resources, repo):
    before, trip = everything(repo), await edited(resources, repo, "branch")
    assert (await trip.write("apply")).written == (await trip.write("apply")).written == ("a.txt", "src/b.txt")
    await trip.write("rollback")
    assert everything(repo) == before
