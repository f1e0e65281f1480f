"""Agent edits, user edits, crashes and rollbacks in random order on a real folder.

The user saves, and the process dies, between any two system calls of a write.
"""

import os
import random
import shutil
from collections import Counter
from datetime import UTC, datetime

from patchtrail_contracts.base import Blob, Ref
from patchtrail_contracts.checkout_operations import WriteFiles
from patchtrail_contracts.checkout_writes import writes_to_apply, writes_towards
from patchtrail_contracts.events import FilesWritten, RunStarted, StageFailed, WriteRequested
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.fold import evolve, fold
from patchtrail_contracts.record import Record
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, Settings, Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange, FileVersion
from patchtrail_workspace.checkout import Checkout, files
from tests.support.repos import make_repo, write_files

SEQUENCES = 2000
BASE = {"a": b"a1\na2\na3\na4\n", "d/b": b"b1\r\nb2\r\nb3\r\n\xe9\r\n"}
PATHS = (*BASE, "d/new", "e/f/new")


class Killed(BaseException):
    pass


class Interrupted:
    """Stands between the writer and `os`. A dead process makes no more calls, so no clean-up can help it."""

    story = None

    def __getattr__(self, name):
        real = getattr(os, name)
        if name == "fsync":
            real = id  # Only a power cut would show the difference, and it takes most of the time.
        return self.before(real) if callable(real) and name not in ("close", "fsencode") else real

    def before(self, call):
        def interrupted(*arguments, **options):
            self.story.between_calls()
            return call(*arguments, **options)

        return interrupted


class EditSequence:
    def __init__(self, seed, checkout, seen):
        self.random, self.checkout, self.root, self.seen = random.Random(seed), checkout, checkout.root, seen
        for path in self.root.iterdir():
            if path.name != ".git":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        write_files(self.root, BASE)
        self.contents, self.users_lines, self.touched = {}, {}, set()
        self.latest = {path: self.version(BASE[path]) if path in BASE else None for path in PATHS}
        self.restless = self.random.choice([0, 0, 0.02, 0.1])
        self.calls_left = None
        # A version may end up beside its file only if one write meets two saves, or a save and a crash.
        self.upsets, self.most_upsets = 0, 0
        started = RunStarted(
            "", Snapshot("", ""), Ref(""), Settings(), Environment(), Delivery("in_place"), Identity("", "")
        )
        self.run = fold([self.record(started, 1, None)])

    def record(self, event, seq, cause):
        return Record("run", seq, "", cause, "", "", datetime.now(UTC), "", event)

    def append(self, event, cause=None):
        self.run = evolve(self.run, self.record(event, self.run.version + 1, cause))
        return self.run.version

    def version(self, content, mode="100644"):
        self.contents[Blob.of(content).blob] = content
        return FileVersion(Blob.of(content), mode)

    def between_calls(self):
        if self.calls_left == 0:
            raise Killed
        if self.calls_left:
            self.calls_left -= 1
        if self.random.random() < self.restless:
            self.upset()
            self.user_edits()

    def upset(self):
        self.upsets += 1
        self.most_upsets = max(self.most_upsets, self.upsets)

    def user_edits(self):
        path, line = self.random.choice(PATHS), b"user %d\n" % self.random.getrandbits(40)
        file = self.root / path
        self.touched.add(path)
        old = file.read_bytes() if file.exists() else b""
        if old and self.random.random() < 0.1:
            file.unlink()
            self.users_lines = {line: path for line, path in self.users_lines.items() if line not in old}
            return
        if old and self.random.random() < 0.5:
            file.unlink()  # Many editors save to a new inode.
        write_files(self.root, {path: old + line})
        self.users_lines[line] = path

    def agent_edits(self):
        for path in self.random.sample(PATHS, self.random.randint(1, 3)):
            content = b"agent %d\n" % self.random.randrange(3) + BASE.get(path, b"")
            after = self.random.choice([None, *[self.version(content)] * 3, self.version(content, "100755")])
            change = FileChange(path, self.latest[path], after)
            self.run, self.latest[path] = self.run.replace(workspace=self.run.workspace.edited([change])), after
        self.write("sync", writes_towards(self.run, self.run.workspace))

    def applies(self):
        self.write("apply", writes_to_apply(self.run))

    def rolls_back(self, may_crash=True):
        writes = writes_towards(self.run, self.run.workspace.base)
        self.write("rollback", writes, self.random.random() < 0.3, may_crash)

    def write(self, purpose, writes, merge=False, may_crash=True):
        request = self.append(WriteRequested(Stage.WRITE, purpose=purpose, writes=writes, merge=merge))
        self.upsets = 0
        operation = WriteFiles(writes, self.contents, purpose != "rollback", merge=merge)
        while may_crash and self.random.random() < 0.35:
            self.calls_left = self.random.randint(1, 60)
            try:
                self.checkout.perform(operation)  # Even if it gets to its end, its outcome is lost.
            except Killed:
                self.upset()
                self.seen["crashes"] += 1
            self.calls_left = None
            if self.random.random() < 0.4:
                self.append(StageFailed(failure=Failure("publisher", "given up")), request)
                return
        outcome = self.checkout.perform(operation)
        assert not outcome.error
        self.seen["conflicts"] += len(outcome.conflicts)
        self.seen["merges"] += sum(b"user" in content for content in outcome.contents.values())
        self.append(FilesWritten(outcome.written, outcome.conflicts), request)

    def on_disk(self):
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - {".git"}
            for name in names:
                with open(f"{folder}/{name}", "rb") as file:
                    found[os.path.relpath(file.name, self.root)] = file.read()
        return found

    def check_users_lines(self):
        disk = self.on_disk()
        set_aside = b"".join(content for path, content in disk.items() if path not in PATHS)
        assert self.most_upsets > 1 or b"user" not in set_aside
        for line, path in self.users_lines.items():
            assert line in disk.get(path, b"") + set_aside

    def tell(self):
        acts = [self.agent_edits, self.agent_edits, self.user_edits, self.applies, self.rolls_back]
        for _ in range(self.random.randint(1, 6)):
            self.random.choice(acts)()
            self.check_users_lines()
        self.rolls_back(may_crash=False)
        self.check_users_lines()
        disk = self.on_disk()
        for path in set(PATHS) - self.touched:
            assert disk.get(path) == BASE.get(path)
            assert path not in BASE or not (self.root / path).stat().st_mode & 0o111
        if not self.touched:
            assert disk == BASE
            assert not (self.root / "e").exists()


def test_no_users_byte_is_lost_and_every_other_file_comes_back(tmp_path, monkeypatch):
    interrupted, seen = Interrupted(), Counter()
    monkeypatch.setattr(files, "os", interrupted)
    monkeypatch.setattr(files, "_exchange", interrupted.before(files._exchange))
    with Checkout(make_repo(tmp_path, BASE)) as checkout:
        for seed in range(SEQUENCES):
            interrupted.story = EditSequence(seed, checkout, seen)
            try:
                interrupted.story.tell()
            except AssertionError as error:
                error.add_note(f"in sequence {seed}")
                raise
    assert min(seen[what] for what in ("crashes", "conflicts", "merges")) > 20, seen
