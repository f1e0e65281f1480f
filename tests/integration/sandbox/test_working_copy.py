"""What tests expect of a checkout besides its files: git, submodules, LFS content, tools and variables."""

import hashlib

import pytest

from patchtrail_contracts.sandbox import Origin, Tracking
from patchtrail_forge.account import GITHUB
from patchtrail_forge.git_remote import Remote
from patchtrail_forge.port import Account
from patchtrail_workspace.checkout import Checkout, history
from patchtrail_workspace.objects import File
from tests.support.repos import git, make_repo, store_head, write_files

ASK_GIT = "git rev-parse HEAD; git describe --dirty; git log --format=%s; git tag; git status --short; git remote"
EVERY_OBJECT = "git cat-file --batch-all-objects --batch"
# Git is the same program in both sandboxes, so only its mounts are tried in both.
in_bubblewrap = pytest.mark.parametrize("policy", ["bwrap"], indirect=True)


def commit(repo, message, files):
    write_files(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", message)
    return head(repo)


def head(repo):
    return git(repo, "rev-parse", "HEAD").decode().strip()


@pytest.fixture
async def released(project, trees):
    """A repository whose base is one commit past a release, and which has moved on since."""
    repo, _ = await project({"a.txt": "first\n"})
    git(repo, "tag", "-am", "Release", "v1.0")
    base = commit(repo, "Base", {"a.txt": "second\n"})
    workspace, by_hand = await store_head(trees, repo), git(repo, "describe").decode()
    commit(repo, "canary", {"a.txt": "canary\n"})
    git(repo, "tag", "-am", "canary", "v2.0")
    git(repo, "remote", "add", "origin", "https://me:canary@example.test/repo")
    write_files(repo, {".git/hooks/post-commit": "canary"})
    return repo, workspace, Origin(base, "main"), f"{base}\n{by_hand}Base\nStart\nv1.0\n"


async def test_git_knows_the_history_up_to_the_base_also_in_setup(box, released, edit):
    repo, workspace, origin, by_hand = released
    script = f"cat ~/seen; {ASK_GIT}; git show v1.0:a.txt; git branch --show-current; git fsck"
    outcome = await box.run(script, workspace, checkout=repo, origin=origin, setup=f"({ASK_GIT}) > ~/seen")
    assert outcome.output == f"{by_hand}{by_hand}first\nmain\n"
    patched = await edit(workspace, {"a.txt": File(b"SECOND\n")})
    script = f"git status --short; git commit -qam Mine && {EVERY_OBJECT}; grep -r canary .git"
    output = (await box.run(script, patched, checkout=repo, origin=origin)).output
    assert output.startswith(" M a.txt\n") and "Mine" in output and "canary" not in output


@in_bubblewrap
async def test_a_later_snapshot_shares_packs_and_an_earlier_one_gets_nothing_of_it(box, released, trees):
    repo, workspace, origin, _ = released
    tip, ask = await store_head(trees, repo), f"{EVERY_OBJECT} | grep -ac canary; git status --short; git fsck"
    assert (await box.run(ask, tip, checkout=repo, origin=Origin(head(repo)))).output == "3\n"
    assert (await box.run(ask, workspace, checkout=repo, origin=origin)).output == "0\n"
    later = Origin(commit(repo, "More", {"b.txt": ""}))
    ask += "; ls /run/git-objects/pack/*.pack | wc -l"
    assert (await box.run(ask, await store_head(trees, repo), checkout=repo, origin=later)).output == "3\n2\n"


@in_bubblewrap
@pytest.mark.parametrize("kind", ["large", "long", "shallow", "partial"])
async def test_a_history_that_is_not_whole_still_serves(box, released, monkeypatch, tmp_path, kind):
    repo, workspace, origin, by_hand = released
    git(repo, "reset", "-q", "--hard", origin.commit)
    git(repo, "config", "uploadpack.allowFilter", "true")
    option = {"shallow": "--depth=1", "partial": "--filter=tree:0"}.get(kind, "-q")
    git(tmp_path, "clone", option, repo.as_uri(), "clone")
    limits = {"large": {"SMALL_REPOSITORY_BYTES": 0, "NEWEST_COMMITS": 1}, "long": {"MOST_COMMITS": 1}}
    for name, value in limits.get(kind, {}).items():
        monkeypatch.setattr(history, name, value)
    outcome = await box.run(f"({ASK_GIT}) 2>/dev/null", workspace, checkout=tmp_path / "clone", origin=origin)
    assert outcome.output == (f"{origin.commit}\nBase\n" if kind == "shallow" else by_hand)
    assert not outcome.exit_status


@in_bubblewrap
async def test_a_cut_history_keeps_its_main_line_past_the_merge_of_an_old_branch(box, project, trees, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    repo, _ = await project({"a.txt": ""})
    git(repo, "checkout", "-qb", "old")
    commit(repo, "Old", {"old.txt": ""})
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    git(repo, "checkout", "-q", "main")
    for name in ("One", "Two", "Three"):
        commit(repo, name, {name: ""})
    git(repo, "merge", "-qm", "Merge", "old")
    monkeypatch.setattr(history, "MOST_COMMITS", 2)
    outcome = await box.run(
        "git log --format=%s", await store_head(trees, repo), checkout=repo, origin=Origin(head(repo))
    )
    assert outcome.output.split() == ["Merge", "Three", "Two", "Old"]


@in_bubblewrap
@pytest.mark.parametrize("source", ["url", "upload"])
async def test_with_no_checkout_the_history_comes_through_the_ledger(box, released, ledger, source):
    repo, workspace, origin, by_hand = released
    if source == "url":
        *_, packed = Remote(repo.as_uri(), Account(GITHUB)).download(None, (), origin.commit)
    else:
        with Checkout(repo) as checkout:
            packed = checkout.history(origin.commit)
    origin = origin.replace(history=ledger.keep_bytes(packed))
    await ledger.flush()
    script = f"{ASK_GIT}; {EVERY_OBJECT} | grep -a -e canary -e first"
    assert (await box.run(script, workspace, origin=origin)).output == by_hand


@in_bubblewrap
async def test_with_no_history_that_can_be_read_the_snapshot_is_one_commit(box, ledger):
    damaged = Origin("1" * 40, history=ledger.keep_bytes(b"not a history"))
    await ledger.flush()
    for origin in (Origin(), damaged):
        assert (await box.run("git log --format=%s; git status --short", origin=origin)).output == "Snapshot\n"


def pointer(content):
    digest = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n", digest


async def test_submodules_are_there_at_their_recorded_commits(box, project, trees, tmp_path):
    def add(repo, other):
        git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", other, other.name)
        commit(repo, "Add a submodule", {})

    library = make_repo(tmp_path / "library", {"lib.txt": "recorded\n"})
    add(library, make_repo(tmp_path / "inner", {"deep.txt": "nested\n"}))
    repo, _ = await project({"a.txt": ""})
    add(repo, library)
    add(repo, make_repo(tmp_path / "absent", {"b.txt": ""}))
    git(repo, "submodule", "deinit", "absent")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive", "library")
    commit(repo / "library", "Later", {"lib.txt": "later\n"})
    read = "cat library/lib.txt library/inner/deep.txt"
    script = f"cat ~/seen; {read}; ls -A absent; git status --short"
    workspace, origin = await store_head(trees, repo), Origin(head(repo))
    outcome = await box.run(script, workspace, checkout=repo, origin=origin, setup=f"{read} > ~/seen")
    assert outcome.output == "recorded\nnested\n" * 2


@in_bubblewrap
async def test_lfs_content_that_the_checkout_has_replaces_its_pointer(box, project):
    pointers = {f"{name}.bin": pointer(f"{name}\n".encode()) for name in ("stored", "smudged", "edited")}
    files = {path: text for path, (text, _) in pointers.items()}
    repo, workspace = await project(files | {".gitattributes": "*.bin filter=lfs\n"})
    name = pointers["stored.bin"][1]
    write_files(repo, {f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": "stored\n", "smudged.bin": "smudged\n"})
    write_files(repo, {"edited.bin": "canary\n"})
    script = "cat stored.bin smudged.bin edited.bin; git status --short"
    outcome = await box.run(script, workspace, checkout=repo, origin=Origin(head(repo)))
    assert outcome.output == f"stored\nsmudged\n{files['edited.bin']}"


@in_bubblewrap
async def test_tools_under_an_npm_prefix_and_in_corepacks_cache_run(box, project, tmp_path, monkeypatch):
    prefix = tmp_path / "prefix"
    tool = '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../../helper/said" ~/.cache/node/corepack/v1/pnpm'
    files = {"lib/node_modules/pnpm/bin/run": tool, "lib/node_modules/helper/said": "from ", "etc/npmrc": "canary"}
    write_files(prefix, files | {"corepack/v1/pnpm": "corepack"})
    (prefix / "lib/node_modules/pnpm/bin/run").chmod(0o755)
    (prefix / "bin").mkdir()
    (prefix / "bin/pnpm").symlink_to("../lib/node_modules/pnpm/bin/run")
    monkeypatch.setenv("COREPACK_HOME", f"{prefix}/corepack")
    _, workspace = await project({"package.json": "{}"})
    outcome = await box.run(f"pnpm; cat {prefix}/etc/npmrc 2>/dev/null", workspace, path=f"{prefix}/bin")
    assert outcome.output == "from corepack"


@in_bubblewrap
async def test_named_variables_reach_commands_but_not_setup_and_do_not_come_back(serve, project, monkeypatch):
    monkeypatch.setenv("OPERATORS", "operator's <canary>")
    _, workspace = await project({"settings.py": "HOST = 'localhost:5432'\n"})
    variables = {"USERS": 'a "canary"\n$HOME', "SWITCH": "on", "HOST": "localhost:5432"}
    script = """echo "${#USERS} $USERS $OPERATORS $SWITCH $(cat ~/seen)" | tee /patchtrail/report >> settings.py
        cat /patchtrail/report; python3 -c 'import json, os; print(json.dumps(os.environ["USERS"]))'"""
    async with serve(variables=("OPERATORS",)) as box:
        collect, setup = ("/patchtrail/report", "/workspace/settings.py"), 'echo "[$USERS$OPERATORS]" > ~/seen'
        outcome = await box.run(
            script, workspace, variables=variables, collect=collect, setup=setup, tracking=Tracking()
        )
    said = "16 [redacted] [redacted] on []\n"
    assert outcome.output == f'{said}"[redacted]"\n'
    assert [outcome.files[path].decode() for path in collect] == [said, f"HOST = 'localhost:5432'\n{said}"]
    assert outcome.written[collect[1]].content == outcome.files[collect[1]]
