"""A home and bundles that a release wrote open whole in every later one, and their waiting runs can be resumed.

Each folder beside this file is named for a release, and must never change. It holds a dump of the home's ledger, the
bundle of each run, the reports that the release gave for them, and the repository that they worked on.
"""

import fcntl
import gzip
import json
import os
import shutil
import sys
from pathlib import Path

import psycopg
import pytest

from patchtrail.demo.scripted import ScriptedModel
from patchtrail.local.servers.postgres import Postgres
from tests.support.cli import Cli
from tests.support.repos import git
from tests.support.scripts import script

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/ledger.sql.gz"))
# The stored runs name their repository, their PATH and their model server, so those must be in the same places again.
RECORDED_FOLDER = Path("/tmp/patchtrail-stored-home")
RECORDED_MODEL_ADDRESS = ("127.0.0.1", 18471)


class RecordedModel(ScriptedModel):
    def server_bind(self):
        self.server_address = RECORDED_MODEL_ADDRESS
        super().server_bind()


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def reports(release):
    return json.loads((release / "reports.json").read_text())


@pytest.fixture
def repo(release):
    with open(f"{RECORDED_FOLDER}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(RECORDED_FOLDER, ignore_errors=True)
        (RECORDED_FOLDER / "bin").mkdir(parents=True)
        (RECORDED_FOLDER / "bin/python").symlink_to(os.path.realpath(sys.executable))
        git(RECORDED_FOLDER, "clone", "-q", str(release / "portal.gitbundle"), "portal")
        yield RECORDED_FOLDER / "portal"
        shutil.rmtree(RECORDED_FOLDER)


@pytest.fixture
def restored(release, repo, tmp_path):
    """The command, on a home with the release's ledger."""
    with Postgres(tmp_path / "home/postgres") as postgres, psycopg.connect(postgres.url) as database:
        database.execute(gzip.decompress((release / "ledger.sql.gz").read_bytes()))
    command = Cli(tmp_path / "home")
    yield command
    command("down")


def known_fields(now, then):
    """`now`, without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: known_fields(value, then[name]) for name, value in now.items() if name in then}
    return now


def test_a_stored_home_opens_whole_and_its_waiting_runs_go_on(restored, repo, release, reports, tmp_path):
    listed = restored("runs", "--repo", repo, "--json").json
    assert {run["run_id"] for run in listed} == {report["run_id"] for report in reports.values()}
    for name, report in reports.items():
        assert known_fields(restored("show", report["run_id"], "--json").json, report) == report
        # An export loads every event and artifact of the run.
        assert restored("export", report["run_id"], tmp_path / name).status == 0
        stored = gzip.decompress((release / f"{name}.bundle.gz").read_bytes())
        assert (tmp_path / name).read_bytes().count(b"\n") == stored.count(b"\n")

    for name, words in {"waiting_for_an_answer": ["--message", "Await it."], "waiting_for_its_key": []}.items():
        with RecordedModel(script()) as model:
            done = restored("resume", reports[name]["run_id"], "--json", *words, model=model)
        assert done.status == 0, done.stderr
        assert b"await self.refresh_session" in git(repo, "show", f"{done.json['branch']}:portal/auth.py")
        assert not {"analyze", "diagnose"} & {request.stage for request in model.requests}
    # This run had paid for the coder's first turn when its stack stopped.
    assert [request.turn for request in model.requests if request.stage == "code"] == [2]

    # And this one's coder was refused for its key.
    with ScriptedModel(script()) as model:
        done = restored("retry", reports["failed"]["run_id"], "--json", model=model)
    assert done.status == 0, done.stderr
    assert [request.stage for request in model.requests] == ["code", "review"]
    assert done.json["earlier_usage"]["cost_usd"] == reports["failed"]["usage"]["cost_usd"]


def test_stored_bundles_replay(cli, release, reports, tmp_path):
    for name, report in reports.items():
        bundle = tmp_path / f"{name}.bundle"
        bundle.write_bytes(gzip.decompress((release / f"{name}.bundle.gz").read_bytes()))
        replayed = cli("replay", bundle, "--json", "--out", tmp_path / name).json
        assert known_fields(replayed, report) == report
    assert (tmp_path / "completed/patch.diff").read_bytes() == (release / "completed.diff").read_bytes()
