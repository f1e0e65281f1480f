import os
import subprocess
import sys
import time

import pytest

from patchtrail_contracts.base import Blob
from patchtrail_contracts.settings import Identity
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_contracts.workspace import Workspace
from patchtrail_workspace.folders import KEPT, scratch_folder
from patchtrail_workspace.git import GitError
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees
from tests.support.repos import git, make_repo, store_head, write_files


async def test_a_new_host_builds_a_later_snapshot_from_the_ledger_and_only_its_changes_are_stored(
    ledger, trees, tmp_path
):
    files = {f"src/{n}.py": Blob.of(f"{tmp_path}{n}".encode()).blob * 4 for n in range(200)}
    repo = make_repo(tmp_path / "repo", files)
    first = await store_head(trees, repo)
    write_files(repo, {"src/0.py": "changed"})
    git(repo, "commit", "-qam", "Change")
    tree, basis = git(repo, "rev-parse", "HEAD^{tree}").decode().strip(), await trees.basis(str(repo))
    listed = git(repo, "rev-list", "--objects", tree, f"^{basis}")
    await trees.store(str(repo), tree, git(repo, "pack-objects", "--stdout", stdin=listed), basis)
    assert (basis, len(listed.splitlines())) == (first.tree, 3)

    elsewhere = Trees(ledger, tmp_path / "other-host")
    new, old = await elsewhere.folder(tree), await elsewhere.folder(first.tree)
    assert ((new / "src/0.py").read_text(), (old / "src/0.py").read_text()) == ("changed", files["src/0.py"])
    assert (new / "src/1.py").samefile(old / "src/1.py")


async def test_attributes_change_no_byte_and_git_agrees_with_the_commit(trees, tmp_path):
    repo = make_repo(tmp_path / "repo", {"a b/文.txt": b"one\n$Id$\n", "gone": "x", "run.sh": "true\n"})
    write_files(repo, {".gitattributes": "* text eol=crlf ident -diff\n"})
    git(repo, "add", ".gitattributes")
    git(repo, "commit", "-qm", "Attributes")
    base = await store_head(trees, repo)
    assert await trees.read(base, "a b/文.txt") == File(b"one\n$Id$\n")

    files = {
        "a b/文.txt": File(b"one\r\n\xff"),
        "gone": None,
        "gone/new": File(b"y"),
        "run.sh": File(b"true\n", "100755"),
    }
    edited = base.edited(await trees.changes(base, files))
    assert base.edited(await trees.changes_in_patch(base, await trees.diff(base, edited))) == edited
    spec = CommitSpec(git(repo, "rev-parse", "HEAD").decode().strip(), Identity("A", "a@example.com"), 1, "Edit")
    git(repo, "unpack-objects", "--strict", stdin=await trees.commit_pack(edited, spec))
    assert git(repo, "show", f"{await trees.commit(edited, spec)}:a b/文.txt") == b"one\r\n\xff"
    assert edited.edited(edited.changes_to(base)) == Workspace(base.tree)


def age(folder):
    """As if nothing in it had been used for a day."""
    then = time.time() - 24 * 3600
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (then, then))


async def test_old_snapshots_leave_the_cache_and_come_back_from_the_ledger(ledger, tmp_path):
    cache, repo = tmp_path / "with:colon", make_repo(tmp_path / "repo", {"same": str(tmp_path), "count": "none"})
    trees, snapshots = Trees(ledger, cache), [await store_head(Trees(ledger, cache), repo)]
    for count in range(KEPT + 4):
        write_files(repo, {"count": str(count)})
        git(repo, "commit", "-qam", "Count")
        tree, basis = git(repo, "rev-parse", "HEAD^{tree}").decode().strip(), snapshots[-1].tree
        listed = git(repo, "rev-list", "--objects", tree, f"^{basis}")
        age(cache)
        await trees.store(str(repo), tree, git(repo, "pack-objects", "--stdout", stdin=listed), basis)
        snapshots.append(Workspace(tree))
        assert await trees.read(snapshots[-1], "count") == File(b"%d" % count)
    assert [len(os.listdir(cache / kind)) for kind in ("objects", "checkouts")] == [KEPT, KEPT]

    for count, snapshot in enumerate(snapshots[1:]):
        edited = snapshot.edited(await trees.changes(snapshot, {"new": File(b"edit")}))
        diff = await trees.diff(edited, snapshots[0])
        assert b"-%d\n" % count in diff and b"-edit\n" in diff
        assert await trees.read(snapshot, "same") == File(str(tmp_path).encode())


async def test_old_edits_of_a_snapshot_in_use_are_dropped_and_made_again(ledger, tmp_path):
    async def diff(text):
        trees = Trees(ledger, tmp_path / "cache")
        edited = base.edited(await trees.changes(base, {"file": File(text)}))
        return await trees.diff(base, edited), len(list(tmp_path.glob("cache/objects/*/objects/??/*")))

    base = await store_head(Trees(ledger, tmp_path / "cache"), make_repo(tmp_path / "repo", {"file": str(tmp_path)}))
    first = await diff(b"one")
    assert [first[1], (await diff(b"two"))[1]] == [2, 4]
    age(tmp_path / "cache")
    assert await diff(b"one") == first


async def test_a_pack_must_hold_its_snapshot_whatever_the_cache_has(trees, tmp_path):
    repo = make_repo(tmp_path / "repo", {"file": str(tmp_path)})
    base = await store_head(trees, repo)
    cached = await trees.tree_id(base.edited(await trees.changes(base, {"file": File(b"edited")})))
    with pytest.raises(GitError):
        await trees.store(str(repo), cached, git(repo, "pack-objects", "--stdout", stdin=b""))
    assert not await trees.is_stored(cached)


def test_a_scratch_folder_is_removed_after_a_kill_but_not_while_its_process_lives(tmp_path):
    dying = "import os, pathlib, sys\nfrom patchtrail_workspace.folders import scratch_folder\n"
    dying += "with scratch_folder(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    with scratch_folder(tmp_path) as living:
        subprocess.run([sys.executable, "-c", dying, tmp_path])
        assert len(os.listdir(tmp_path)) == 2
        age(tmp_path)
        with scratch_folder(tmp_path) as later:
            assert set(tmp_path.iterdir()) == {living, later}
    assert not os.listdir(tmp_path)
