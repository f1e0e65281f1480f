"""Each spelling of a patch, as git and diff really write it, gives the tree that its author had."""

import base64
import random
import shutil
import subprocess
from codecs import BOM_UTF8

import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.checkout import Checkout
from patchtrail_workspace.objects import ObjectStore
from patchtrail_workspace.patches import PatchConflict, patched_tree
from tests.support.repos import git, make_repo, write_files

LINES = "".join(f"line {number}\n" for number in range(20))
FILES = {
    "util.py": LINES + "root\n",
    "pkg/util.py": LINES + "pkg\n",
    "pkg/dos.txt": "one\r\ntwo\r\n",
    "pkg/é x.md": "a\n",
}
EDITS = {
    "pkg/util.py": FILES["pkg/util.py"].replace("line 3\n", "line 3\nnew\n").replace("line 9\n", ""),
    "pkg/dos.txt": "one\r\n2\r\n",
    "pkg/new.py": "n = 1",
    "pkg/é x.md": None,
}
ONLY_UTIL = {"pkg/util.py": FILES["pkg/util.py"].replace("line 3\n", "three\n")}


class Work:
    def __init__(self, folder, files=FILES):
        self.repo = make_repo(folder / "repo", files)
        self.base = self.tree()
        shutil.copytree(self.repo, folder / "old", ignore=shutil.ignore_patterns(".git"))

    def tree(self):
        return git(self.repo, "write-tree").decode().strip()

    def edit(self, files):
        for path in (path for path, content in files.items() if content is None):
            (self.repo / path).unlink()
        write_files(self.repo, {path: content for path, content in files.items() if content is not None})
        git(self.repo, "add", "-A")
        return self

    def shell(self, command):
        return subprocess.run(command, shell=True, cwd=self.repo, capture_output=True).stdout

    def read(self, patch, folder=None):
        return patched_tree(ObjectStore(self.repo / ".git"), self.base, patch, folder)


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    return Work(tmp_path_factory.mktemp("edited")).edit(EDITS)


@pytest.fixture(scope="module")
def one_edit(tmp_path_factory):
    return Work(tmp_path_factory.mktemp("one")).edit(ONLY_UTIL)


@pytest.mark.parametrize(
    "command",
    [
        "git diff HEAD",
        "git diff HEAD --no-prefix",
        "git -c diff.mnemonicPrefix=true diff HEAD",
        "git diff HEAD --src-prefix=old/ --dst-prefix=new/",
        "git -c core.quotePath=false -c diff.suppressBlankEmpty=true diff HEAD",
        "git -C pkg diff HEAD --relative",
        "git -C pkg diff HEAD --relative --no-prefix -U0",
        "git diff HEAD -U0",
        "git diff HEAD --color --stat -p",
        "cd .. && diff -ruN -x .git old repo",
        "diff -ruN -x .git ../old .",
        'diff -rN -U0 -x .git "$PWD/../old" "$PWD"',
        "cd .. && diff -ruN old/pkg repo/pkg",
    ],
)
def test_a_patch_is_read_however_it_was_made(edited, command):
    assert edited.read(edited.shell(command)) == edited.tree()


def as_mail(patch):
    return b"From: A <a@example.com>\nSubject: [PATCH] x\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(
        b"Why:\n- a list\n---\n" + patch
    )


SAVED = {
    "crlf": lambda patch: patch.replace(b"\n", b"\r\n"),
    "lf": lambda patch: patch.replace(b"\r\n", b"\n"),
    "crlf in part": lambda patch: patch.replace(b"\n", b"\r\n", 12),
    "bom": lambda patch: BOM_UTF8 + patch,
    "no final newline": lambda patch: patch[:-1],
    "powershell": lambda patch: "".join(f"{line}\r\n" for line in patch.decode().splitlines()).encode("utf-16"),
    "in a reply": lambda patch: b"Here it is:\n\n- first\n\n```diff\n" + patch + b"```\n\nThanks.\n",
    "base64 mail": as_mail,
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_patch_is_read_however_it_was_saved(edited, saved):
    assert edited.read(SAVED[saved](edited.shell("git diff HEAD"))) == edited.tree()


@pytest.mark.parametrize(
    "command",
    [
        "git diff HEAD --no-prefix",
        "git -C pkg diff HEAD --relative",
        "diff -u ../old/pkg/util.py pkg/util.py",
        "diff -u --label pkg/util.py --label /tmp/util.py ../old/pkg/util.py pkg/util.py",
        "diff -u --label pkg/util.py.orig --label pkg/util.py ../old/pkg/util.py pkg/util.py",
        "cd .. && git diff --no-index old/pkg/util.py repo/pkg/util.py",
    ],
)
def test_of_two_files_that_a_hunk_fits_the_right_one_is_patched(one_edit, command):
    assert one_edit.read(one_edit.shell(command)) == one_edit.tree()


def test_doubt_about_the_file_is_named_and_a_folder_settles_it(one_edit, tmp_path):
    twins = Work(tmp_path, FILES | {"util.py": FILES["pkg/util.py"]}).edit(ONLY_UTIL)
    for work, command in (
        (one_edit, "cd pkg && diff -u ../../old/pkg/util.py util.py"),
        (twins, "git -C pkg diff HEAD --relative"),
    ):
        with pytest.raises(BadInput, match=r"could mean util\.py or pkg/util\.py.*--directory pkg"):
            work.read(work.shell(command))
        assert work.read(work.shell(command), "pkg") == work.tree()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("git diff HEAD -- pkg/util.py; echo +surplus", "`\\+surplus` lies beyond"),
        ("git diff HEAD -- pkg/util.py; echo; echo ' line'; echo -more", "`-more` lies beyond"),
        ("git diff HEAD -- pkg/util.py | sed 's/^+new/+new\\n+newer/'", "counts other lines"),
        ("git diff HEAD -- pkg/util.py | sed '$d'", "cut short"),
        ("git diff HEAD -- pkg/dos.txt; git diff HEAD -- pkg/util.py | head -2", "cut short"),
        ("git diff HEAD -- pkg/util.py | tail -n +5", "follows no file's name"),
        ("diff -ru -x .git ../old .", "`Only in .*diff -ruN"),
        ("diff -ru -x .git ../old . | sed 's/^Only in/Nur in/'", "`Nur in "),
        ("diff -u ../old .", "Common subdirectories|Only in"),
        ("diff -c ../old/pkg/util.py pkg/util.py", "context diff"),
        ("diff ../old/pkg/util.py pkg/util.py", "no unified diff"),
        ("git diff HEAD --word-diff", "cannot be read"),
        ("git diff HEAD --stat", "no unified diff"),
        ("git diff HEAD -R", "already holds.*--base"),
        ("git diff HEAD -U0 | sed 's/^index ./index 0/'", "no context.*another version"),
    ],
)
def test_a_patch_that_cannot_be_read_whole_is_bad_input(edited, command, cause):
    with pytest.raises(BadInput, match=cause):
        edited.read(edited.shell(command))


def test_a_sound_patch_for_other_content_is_a_conflict(edited):
    with pytest.raises(PatchConflict, match=r"pkg/util\.py"):
        edited.read(edited.shell("git diff HEAD --no-prefix").replace(b"-line 9", b"-nine"))


def test_a_binary_file_needs_its_content(tmp_path):
    work = Work(tmp_path).edit(ONLY_UTIL | {"logo.png": b"\0\1\2"})
    assert work.read(work.shell("git diff HEAD --binary").replace(b"\n", b"\r\n")) == work.tree()
    for command in (
        "git diff HEAD",
        "diff -ruN -x .git ../old .",
        "git diff HEAD --binary | sed 's/^literal 3/literal 9/'",
    ):
        with pytest.raises(BadInput, match="--binary"):
            work.read(work.shell(command))


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_commits_gives_the_last_ones_tree(tmp_path, seed):
    chance, work = random.Random(seed), Work(tmp_path)
    files = {path: text.encode() for path, text in FILES.items()}
    for number in range(6):
        path, new = chance.choice(sorted(files)), chance.choice([f"pkg/n {number}.py", f'"{number}"\t.txt'])
        line = chance.choice([b"-- \n", b"++ b/x\n", b"From me\n", b"\r\n", b"\0", b"\xff\n", b"\n"])
        edits = [{new: files[path] + line}, {path: line + files[path]}, {path: None, new: files[path]}, {new: b""}]
        added = {"added.py": LINES.encode() * 2}
        edit = (
            [added, {"added.py": None, "renamed.py": added["added.py"]}][number] if number < 2 else chance.choice(edits)
        )
        files = {path: content for path, content in (files | edit).items() if content is not None}
        work.edit(edit).shell("chmod +x pkg/*; git add -A")
        git(work.repo, "commit", "-qm", "Change it\n\n- one reason\n+ another")
    for options in ("", "--no-prefix --cover-letter", "-U0 -C -C"):
        assert work.read(git(work.repo, "format-patch", "--stdout", "-6", *options.split())) == work.tree()
    assert work.read(work.shell("git log -p --binary --reverse -6")) == work.tree()
    with Checkout(work.repo) as checkout:
        assert work.read(checkout.patch_since(checkout.merge_base("HEAD~6"), uncommitted=False), "") == work.tree()


def test_uncommitted_work_is_what_a_commit_of_everything_would_hold(tmp_path):
    work = Work(tmp_path, FILES | {".gitignore": "*.log\n", "link": "x"}).edit(ONLY_UTIL)
    work.shell("rm util.py link; ln -s pkg link; mkdir util.py; git config core.autocrlf input")
    write_files(work.repo, {"util.py/a": "a\r\n", "run.log": "noise"})
    status = git(work.repo, "status", "--porcelain")
    with Checkout(work.repo) as checkout:
        patch = checkout.patch_since(checkout.merge_base("HEAD"), uncommitted=True)
    assert git(work.repo, "status", "--porcelain") == status
    assert work.edit({}).read(patch, "") == work.tree()


def test_a_base_that_a_shallow_clone_lacks_names_the_cure(edited, tmp_path):
    git(edited.repo, "clone", "-q", "--depth=1", f"file://{edited.repo}", tmp_path / "clone")
    with Checkout(tmp_path / "clone") as checkout, pytest.raises(BadInput, match="fetch-depth: 0"):
        checkout.merge_base("release")
