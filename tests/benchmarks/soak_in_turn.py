"""Runs of the demo's issue on the local stack, one after another, with a commit between them."""

import os
import shutil
import sysconfig
import tempfile
import time
from pathlib import Path

from patchtrail.demo import ISSUE, create_repository, recorded_replies
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.local.state_files import StackFiles
from patchtrail_sandbox.folders import walk
from tests.support.cli import Cli
from tests.support.repos import git

# About 8 MB of real Python, to give the project a size.
PACKAGES = (
    *("asyncio", "collections", "concurrent", "ctypes", "email", "encodings", "html", "http", "idlelib", "importlib"),
    *("json", "logging", "multiprocessing", "pydoc_data", "tkinter", "unittest", "urllib", "xml", "xmlrpc"),
)


def megabytes_on_disk(*folders):
    """A file with several links counts once."""
    blocks = {}
    for entry in (entry for folder in folders for entry in walk(folder)):
        try:
            facts = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue
        blocks[facts.st_ino] = facts.st_blocks
    return round(sum(blocks.values()) * 512 / 2**20)


def usage(home):
    process = Path(f"/proc/{StackFiles(home).read().pid}")
    return {
        "cache MiB": megabytes_on_disk(home / "cache"),
        "byte-code MiB": megabytes_on_disk(home / "cache/bytecode"),
        "memory MiB": int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") // 2**20,
        "descriptors": len(os.listdir(process / "fd")),
        "Postgres MiB": megabytes_on_disk(StackFiles(home).postgres),
    }


def run_in_turn(runs):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(recorded_replies()) as model:
        os.chmod(folder, 0o755)
        cli, repo = Cli(Path(folder, "home")), create_repository(Path(folder, "project"))
        for name in PACKAGES:
            left_out = shutil.ignore_patterns("__pycache__", "*test", "test_*")
            shutil.copytree(Path(sysconfig.get_path("stdlib"), name), repo / "library" / name, ignore=left_out)
        began = time.monotonic()
        try:
            for number in range(1, runs + 1):
                (repo / "library/version.py").write_text(f"VERSION = {number}\n")
                git(repo, "add", "-A")
                git(repo, "commit", "-qm", f"Version {number}")
                done = cli("fix", ISSUE, "--repo", repo, model=model)
                if done.status:
                    raise SystemExit(done.stderr + done.stdout)
                if number == 1 or number % 5 == 0:
                    print(f"run {number}, {time.monotonic() - began:.0f} s: {usage(cli.home)}", flush=True)
        finally:
            cli("down")
