"""Accepting and sending back, the event stream, and what they do to the metrics."""

import asyncio
import base64
import os
import pty
import subprocess
import sys

import pytest

from tests.support import scripts
from tests.support.cli import Cli
from tests.support.in_process_stack import KEY, TOKEN


@pytest.fixture(scope="module")
async def parent(site):
    return await site.fix(), site.model


@pytest.fixture
def remote(site, tmp_path):
    cli = Cli(tmp_path)
    cli.env |= {"PATCHTRAIL_URL": site.url, "PATCHTRAIL_TOKEN": TOKEN, "CI": ""}
    return cli


def send_back(site, run, artifact, reason):
    return site.start(f"/v1/runs/{run['run_id']}/send-back", {"artifact": artifact, "reason": reason})


async def ratios(site, repo):
    metrics = (await site.json("/v1/stats", repo=repo))["metrics"]
    return {name: (metric["part"], metric["whole"]) for name, metric in metrics.items() if metric["value"] is not None}


@pytest.mark.parametrize(
    ("artifact", "redone"),
    [
        ("hypothesis", ["diagnose", "plan", "code", "challenge", "review"]),
        ("tests", ["diagnose", "plan", "code", "challenge", "review"]),
        ("plan", ["plan", "code", "challenge", "review"]),
        ("patch", ["code", "challenge", "review"]),
    ],
)
async def test_sending_back_redoes_that_step_and_those_after_it(site, parent, artifact, redone):
    run, model = parent
    child = await site.rested(await send_back(site, run, artifact, "Think of revoked users."))
    assert (child["task"]["status"], child["parent"]) == ("completed", run["run_id"])
    calls = [request for request in model.requests if request.run == child["run_id"]]
    assert [call.stage for call in calls] == redone
    told = calls[0].body["messages"][1]["content"].splitlines()
    assert any(artifact in line and "Think of revoked users." in line for line in told)
    assert {call.authorization for call in calls} == {f"Bearer {KEY}"}
    spans = await site.json(f"/v1/runs/{child['run_id']}/timeline")
    assert [span["stage"] for span in spans if span["usage"]["model_calls"]] == redone
    assert next(span["state"] for span in spans if span["stage"] == "analyze") == "inherited"
    after = await site.json(f"/v1/runs/{run['run_id']}")
    assert (after["task"]["status"], after["verdict"], after["redone_by"]) == (
        "completed",
        "sent_back",
        child["run_id"],
    )


async def test_a_description_that_is_sent_back_quotes_the_reason(site, parent):
    twice = [send_back(site, parent[0], "description", "Tell @ops <b>first</b>.") for _ in range(2)]
    [child_id] = set(await asyncio.gather(*twice))
    child = await site.rested(child_id)
    assert (child["task"]["status"], child["usage"]["model_calls"]) == ("completed", 0)
    text = base64.b64decode((await site.json(f"/v1/runs/{child_id}/files"))["pr.md"]).decode()
    assert "## Note from the reviewer\n\n> Tell `@ops` \\<b\\>first\\</b\\>." in text


async def test_the_stream_resumes_and_names_artifacts_that_can_be_fetched(site, parent):
    run_id = parent[0]["run_id"]
    events = await site.events(run_id)
    assert await site.events(run_id, **{"Last-Event-ID": "7"}) == events[7:]
    assert await site.events(run_id, **{"Last-Event-ID": str(10**30)}) == []
    diagnosed = next(event["event"] for event in events if event["type"] == "Diagnosed")
    diagnosis = await site.json(f"/v1/artifacts/{diagnosed['diagnosis']['artifact']}")
    assert diagnosis["type"] == "Diagnosis"
    log = diagnosis["data"]["red"]["log"]["blob"]
    assert "AssertionError" in (await site.get(f"/v1/blobs/{log}")).text
    assert (await site.get(f"/v1/artifacts/{log}")).status_code == 404


async def test_only_a_run_that_has_ended_is_judged_and_only_a_completed_one_accepted(site):
    run = await site.fix(scripts.script(plan=scripts.plan(scripts.node("portal/auth.py", risk="high"))))
    path, objection = f"/v1/runs/{run['run_id']}", {"artifact": "description", "reason": "No."}
    assert (await site.post(f"{path}/send-back", json=objection)).status_code == 409
    await site.post(f"{path}/cancel")
    await site.events(run["run_id"])
    assert (await site.post(f"{path}/accept")).status_code == 409
    assert (await site.post(f"{path}/send-back", json=objection)).status_code == 409
    assert (await ratios(site, run["repo"]))["human_intervention_rate"] == (1, 1)


async def test_the_metrics_follow_a_regression_a_rollback_a_send_back_and_an_acceptance(site, remote):
    # It passes the reproduction, which runs first, and lets a revoked user stay.
    breaking = scripts.patch("            session.token = await self.tokens.issue(session.user)")
    run = await site.fix(scripts.script(code_1=breaking, classify=scripts.cause("implementation")))
    assert await ratios(site, run["repo"]) == {
        "root_cause_accuracy": (1, 1),
        "patch_correctness": (2, 2),
        "regression_rate": (1, 2),
        "rollback_success_rate": (1, 1),
        "human_intervention_rate": (0, 1),
    }
    site.model.script = scripts.script()
    sent = await asyncio.to_thread(remote, "send-back", run["run_id"], "patch", "--reason", "Again.", "--json")
    accepted = await asyncio.to_thread(remote, "accept", sent.json["run_id"], "--json")
    assert (sent.status, accepted.status, accepted.json["verdict"]) == (0, 0, "accepted")
    assert (await site.post(f"/v1/runs/{sent.json['run_id']}/accept")).json()["version"] == accepted.json["version"]
    assert await ratios(site, run["repo"]) == {
        "root_cause_accuracy": (1, 1),
        "patch_correctness": (3, 3),
        "regression_rate": (1, 3),
        "rollback_success_rate": (1, 1),
        "pr_acceptance_rate": (1, 2),
        "cost_per_merged_pr": (pytest.approx(run["usage"]["cost_usd"] + sent.json["usage"]["cost_usd"], abs=1e-5), 1),
        "human_intervention_rate": (1, 2),
    }
    lines = (await asyncio.to_thread(remote, "stats", "--repo", run["repo"])).stdout.splitlines()
    assert [line.split()[3:] for line in lines if line.startswith("PR acc")] == [["50.0%", "1", "of", "2"]]
    assert any(line.startswith("Issue resolution") and "no data" in line for line in lines)

    before = await site.json("/v1/stats")
    await site.post("/v1/ledger/rebuild")
    assert await site.json("/v1/stats") == before


@pytest.mark.parametrize(("terminal", "ci", "signed_in"), [(True, "", True), (True, "true", False), (False, "", False)])
async def test_the_link_carries_the_token_only_to_a_person_at_a_terminal(site, parent, remote, terminal, ci, signed_in):
    run_id = parent[0]["run_id"]
    ours, theirs = pty.openpty() if terminal else os.pipe()
    command = [sys.executable, "-m", "patchtrail", "show", run_id]
    await asyncio.to_thread(subprocess.run, command, env=remote.env | {"CI": ci}, stdout=theirs, check=True)
    printed = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    assert printed.split()[-1] == f"{site.url}/#/runs/{run_id}" + (f"?token={TOKEN}" if signed_in else "")
