"""The manual's commands for backup and restore, on a deployment with a run under way."""

import json
import os
import re
import subprocess

import psycopg
from psycopg.conninfo import make_conninfo

from patchtrail.demo import ISSUE, create_repository, recorded_replies
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.local.servers import programs
from tests.support.cluster import Cluster, fetch
from tests.support.paths import ROOT
from tests.support.repos import git
from tests.support.scripts import Pause, script

MANUAL = ROOT / "docs/replay.md"


def as_the_manual_says(program, url, folder):
    [line] = re.findall(rf"^{program} .*", MANUAL.read_text(), re.MULTILINE)
    variables = {"PATH": f"{programs.postgres().parent}:{os.environ['PATH']}", "PATCHTRAIL_DATABASE_URL": url}
    subprocess.run(["sh", "-c", line], cwd=folder, env=variables, check=True)


def test_a_run_that_was_under_way_at_the_dump_goes_on_after_the_restore(tmp_path):
    pause = Pause(recorded_replies()["plan"][0])
    with ScriptedModel(script(plan=[pause])) as model, Cluster(tmp_path, model) as cluster:
        repo = create_repository(tmp_path / "repos/demo")
        cluster.ready(before := cluster.serve("all"))
        run_id = cluster.post("issues", repo=str(repo), title="Signed out", body=ISSUE.read_text())
        pause.wait()
        as_the_manual_says("pg_dump", cluster.postgres.url, tmp_path)
        # The bus is left with a message about a run that the dump does not have.
        cluster.post("issues", repo=str(repo), title="Too late", body=ISSUE.read_text())
        before.kill()
        pause.released.set()

        with psycopg.connect(cluster.postgres.url, autocommit=True) as admin:
            admin.execute("CREATE DATABASE restored")
        as_the_manual_says("pg_restore", url := make_conninfo(cluster.postgres.url, dbname="restored"), tmp_path)
        cluster.ready(after := cluster.serve("all", PATCHTRAIL_DATABASE_URL=url))
        report = cluster.finished(run_id)
        assert git(repo, "rev-parse", report["branch"]).decode().strip() == report["commit"]
        assert [call.stage for call in model.requests if call.run == run_id].count("analyze") == 1
        listed = json.loads(fetch(f"{after.url}/v1/runs", cluster.token)[1])["runs"]
        assert [run["run_id"] for run in listed] == [run_id]
        assert not after.metric("patchtrail_deliveries_total", outcome="retried")
