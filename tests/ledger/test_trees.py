from patchtrail_contracts.base import Blob
from patchtrail_contracts.settings import Identity
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_contracts.workspace import Workspace
from patchtrail_ledger.objects import File
from patchtrail_ledger.trees import Trees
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
