import shutil
import subprocess
import sys

import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Identity
from patchtrail_contracts.workspace import Workspace
from patchtrail_workspace.checkout import Checkout
from patchtrail_workspace.objects import File
from tests.integration.workspace.checkout_run import CheckoutRun, everything
from tests.support.repos import git, make_repo, write_files


async def seen(trees, repo, in_place):
    with Checkout(repo) as checkout:
        snapshot = checkout.snapshot(in_place)
        await trees.store(str(repo), snapshot.tree, *checkout.pack(snapshot.tree, None))
    return snapshot, {
        path: await trees.read(Workspace(snapshot.tree), path) for path in await trees.entries(snapshot.tree)
    }


def make_dirty(repo):
    write_files(repo, {"a.txt": "staged\n"})
    git(repo, "add", "a.txt")
    write_files(repo, {"a.txt": "unstaged\n", "新 file": "untracked\n", ".env": "TOKEN=hidden\n"})
    (repo / "docs/c.txt").unlink()


async def test_a_run_starts_from_head_and_names_what_it_left_out(trees, repo):
    make_dirty(repo)
    write_files(repo, {".venv/bin/pip": "", ".venv/pyvenv.cfg": ""})
    before = everything(repo)
    snapshot, files = await seen(trees, repo / "src", in_place=False)
    assert (snapshot.branch, snapshot.left_out) == ("trunk", ("a.txt", "docs/c.txt", ".venv/", "新 file"))
    assert snapshot.tree == git(repo, "rev-parse", "HEAD^{tree}").decode().strip()
    assert files["docs/c.txt"] == File(b"c\n")
    assert everything(repo) == before


async def test_in_place_leaves_out_untracked_secrets_and_names_them(trees, repo):
    secret = dict.fromkeys((".env.local", "deploy/prod.env", "deploy/tls.key", "id_ed25519", ".npmrc"), "canary")
    secret["notes.txt"] = "ghp_" + "Xk3mPq9RtV2wYb7nLc4d" * 2
    harmless = dict.fromkeys((".env.example", "src/secrets.py", "src/env.py", "id_ed25519.pub", "added.key"), "")
    write_files(repo, secret | harmless)
    git(repo, "add", "added.key")
    snapshot, files = await seen(trees, repo, in_place=True)
    assert snapshot.left_out == tuple(sorted(secret))
    assert files.keys().isdisjoint(secret) and files.keys() >= harmless.keys()
    with Checkout(repo) as checkout:
        patch = checkout.patch_since(snapshot.commit, uncommitted=True)
        assert checkout.untracked_secrets() == sorted(secret)
    assert b"added.key" in patch and not any(f"b/{name}\n".encode() in patch for name in secret)


async def test_in_place_sees_the_working_tree_without_ignored_files(trees, repo, global_config, tmp_path):
    make_dirty(repo)
    write_files(repo, {".git/info/exclude": "mine\n", "mine": "", "global": "", "run": "x"})
    write_files(tmp_path, {"ignore": "global\n", "outside/b.txt": "not ours\n"})
    global_config.write_text(f"[core]\nexcludesFile = {tmp_path}/ignore\n")
    (repo / "run").chmod(0o755)
    shutil.rmtree(repo / "src")
    (repo / "src").symlink_to("../outside")
    make_repo(repo / "nested", {"n": "n"})
    before = everything(repo)
    _, files = await seen(trees, repo, in_place=True)
    assert files == {
        ".gitignore": File(b".env\n"),
        "a.txt": File(b"unstaged\n"),
        "run": File(b"x", "100755"),
        "src": File(b"../outside", "120000"),
        "新 file": File(b"untracked\n"),
    }
    assert everything(repo) == before


async def test_in_place_during_a_merge_conflict_and_after_a_file_became_a_folder(trees, repo):
    for branch in ("other", "third"):
        git(repo, "checkout", "-qb", branch, "trunk")
        write_files(repo, {"src/b.txt": f"{branch}\n"})
        git(repo, "commit", "-qam", branch)
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "merge", "other")
    (repo / "a.txt").unlink()
    write_files(repo, {"a.txt/inner": "x"})
    _, files = await seen(trees, repo, in_place=True)
    assert b"<<<<<<<" in files["src/b.txt"].content
    assert files["a.txt/inner"] == File(b"x")


async def test_lfs_files_stay_pointers(trees, tmp_path):
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    repo = make_repo(tmp_path, {".gitattributes": "*.bin filter=lfs\n", "big.bin": pointer})
    write_files(repo, {"big.bin": "the real content"})
    assert (await seen(trees, repo, in_place=True))[1]["big.bin"] == File(pointer)


def clone(repo, *options):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo.parent, "clone", "-q", *options, repo.as_uri(), "clone")
    return repo.parent / "clone"


def shaped(repo, *command):
    git(repo, *command)
    return repo


def shallow(repo):
    return clone(shaped(repo, "commit", "--allow-empty", "-qm", "More"), "--depth=1")


def linked_worktree(repo):
    git(repo, "worktree", "add", "-q", "../linked")
    return repo.parent / "linked"


def with_submodule(repo):
    inner = make_repo(repo.parent / "inner", {"i": "i"})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(inner), "module")
    return shaped(repo, "commit", "-qm", "Add a module")


SHAPES = {
    "shallow": shallow,
    "sparse": lambda repo: shaped(repo, "sparse-checkout", "set", "src"),
    "sparse index": lambda repo: shaped(repo, "sparse-checkout", "set", "--sparse-index", "src"),
    "split index": lambda repo: shaped(repo, "update-index", "--split-index"),
    "partial": lambda repo: clone(repo, "--filter=blob:none"),
    "borrowed objects": lambda repo: clone(repo, "--reference", str(repo)),
    "detached": lambda repo: shaped(repo, "checkout", "-q", "--detach"),
    "linked worktree": linked_worktree,
    "submodule": with_submodule,
    "odd folder name": lambda repo: repo.rename(repo.with_name('仓 "库":#1')),
}


@pytest.mark.parametrize("shape", SHAPES)
async def test_every_shape_of_clone_is_read_branched_and_edited(resources, repo, shape):
    repo = SHAPES[shape](repo)
    with Checkout(repo) as checkout:
        head = checkout.snapshot(False)
        assert (head.left_out, checkout.snapshot(True).tree) == ((), head.tree)
    trip = await (await CheckoutRun(resources).start(repo)).edit({"src/b.txt": b"B\n"})
    await trip.prove()
    assert git(repo, "show", f"{(await trip.publish()).branch}:src/b.txt") == b"B\n"
    assert (await trip.write("apply")).written == ("src/b.txt",)
    assert git(repo, "status", "--porcelain") == b" M src/b.txt\n"
    git(repo, "fsck", "--full")


async def test_a_bare_repository_takes_a_branch_but_no_edits(resources, repo):
    bare = clone(repo, "--bare")
    trip = await (await CheckoutRun(resources).start(bare)).edit({"a.txt": b"A\n"})
    await trip.prove()
    assert git(bare, "show", f"{(await trip.publish()).branch}:a.txt") == b"A\n"
    assert "bare" in (await trip.write("apply")).failure.reason
    with Checkout(bare) as checkout, pytest.raises(BadInput, match="bare"):
        checkout.snapshot(True)


def test_missing_objects_are_named_and_never_fetched(repo):
    partial = clone(repo, "--filter=blob:none", "--no-checkout")
    before = everything(partial)
    with Checkout(partial) as checkout, pytest.raises(BadInput, match="partial clone"):
        checkout.pack(checkout.snapshot(False).tree, None)
    assert everything(partial) == before


async def test_a_second_snapshot_leaves_out_what_the_first_stored(trees, repo):
    first, _ = await seen(trees, repo, in_place=False)
    write_files(repo, {"src/b.txt": "changed\n"})
    with Checkout(repo) as checkout:
        tree = checkout.snapshot(True).tree
        pack, basis = checkout.pack(tree, first.tree)
        assert checkout.pack(tree, "1" * 40) == checkout.pack(tree, None)
    objects_in_pack = int.from_bytes(pack[8:12])
    assert (basis, objects_in_pack) == (first.tree, 3)
    await trees.store(str(repo), tree, pack, basis)
    assert await trees.read(Workspace(tree), "docs/c.txt") == File(b"c\n")


async def test_nothing_that_the_repository_names_is_run(resources, repo, tmp_path):
    with_submodule(repo)
    marker, script = tmp_path / "ran", tmp_path / "hooks/reference-transaction"
    for hook in ("reference-transaction", "post-index-change"):
        write_files(tmp_path, {f"hooks/{hook}": f"#!/bin/sh\necho $0 $* >> {marker}\ncat\n"})
        (tmp_path / "hooks" / hook).chmod(0o755)
    for folder in (repo, repo / "module"):
        write_files(folder, {".gitattributes": "* filter=x diff=x merge=x\n", "a.txt": "dirty\n", "i": "j"})
        git(folder, "config", "core.hooksPath", str(script.parent))
        for key in (
            "core.fsmonitor",
            "core.pager",
            "filter.x.clean",
            "filter.x.smudge",
            "diff.x.textconv",
            "gpg.program",
        ):
            git(folder, "config", key, str(script))
    await CheckoutRun(resources).start(repo, "in_place")
    trip = await (await CheckoutRun(resources).start(repo)).edit({"src/b.txt": b"B\n"})
    await trip.prove()
    assert (await trip.publish()).branch
    assert (await trip.write("apply")).written == (await trip.write("rollback", merge=True)).written == ("src/b.txt",)
    git(repo, "config", "commit.gpgsign", "true")
    git(repo, "config", "gpg.format", "ssh")
    git(repo, "config", "gpg.ssh.defaultKeyCommand", str(script))
    git(repo, "config", "gpg.ssh.program", str(script))
    signed = await (await CheckoutRun(resources).start(repo)).edit({"src/b.txt": b"B\n"})
    await signed.prove()
    assert "signing failed" in (await signed.publish()).failure.reason
    assert not marker.exists()
    git(repo, "branch", "the-trap-works")
    assert marker.exists()


async def test_a_token_in_the_remotes_url_reaches_neither_events_nor_snapshots(resources, repo):
    git(repo, "remote", "add", "origin", "https://me:very-secret@example.invalid/r.git")
    trip = await (await CheckoutRun(resources).start(repo, "in_place")).edit({"a.txt": b"A\n"})
    await trip.write("sync")
    stored = everything(await resources.trees.folder((await trip.run()).workspace.tree))
    assert "a.txt" in stored
    assert "very-secret" not in repr((stored, await resources.ledger.rows(trip.id)))


def test_what_is_no_usable_repository_is_refused_in_a_sentence(tmp_path):
    (tmp_path / "plain").mkdir()
    git(tmp_path, "init", "-q", "empty")
    git(tmp_path, "init", "-q", "--object-format=sha256", "wide")
    reasons = {"none": "no folder", "plain": "not a git repository", "empty": "no commits", "wide": "SHA-256"}
    for name, reason in reasons.items():
        with pytest.raises(BadInput, match=reason):
            Checkout(tmp_path / name)


def test_the_author_is_the_user_if_git_knows_them(repo):
    with Checkout(repo) as checkout:
        assert checkout.author().name == "Patchtrail"
        git(repo, "config", "user.name", "测试 User")
        git(repo, "config", "user.email", "user@example.com")
        assert checkout.author() == Identity("测试 User", "user@example.com")


def test_importing_it_does_not_load_the_stack():
    script = "import sys, patchtrail_workspace.checkout; print({'grpc', 'fastapi', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"
