"""A retry goes on from where a failed run stopped, and pays for nothing twice."""

import asyncio
import errno
import json
import os
from pathlib import Path

import pytest

from patchtrail_agent import loop
from patchtrail_contracts.errors import Unavailable
from patchtrail_contracts.events import StepRecorded
from patchtrail_ledger.client import Ledger
from patchtrail_runtime.worker import WATCH_S
from patchtrail_sandbox.client import Sandbox
from tests.support.repos import git
from tests.support.scripts import FIX, Pause, call, cause, node, patch, plan, reply, script, with_replan, wrong_patch

REFUSED = {"status": 401, "body": "No such key."}
LOOK = reply(call("read", at="portal/guard.py"))


async def retried(site, run, replies=None, **body):
    return await site.rested(await site.start(f"/v1/runs/{run['run_id']}/retry", site.credentials(replies) | body))


def calls(site):
    return [(request.stage, request.turn) for request in site.model.requests]


async def test_a_spent_budget_is_counted_once_and_the_commit_is_the_childs(site):
    failed = await site.fix(settings={"budget_usd": 0.0001})
    assert failed["failure"]["reason"] == (
        "The $0.0001 budget ran out while diagnosing. "
        f"`patchtrail retry {failed['run_id']} --budget 1` goes on from there."
    )
    again = await retried(site, failed)
    assert (again["stop_reason"], calls(site)) == ("max_iterations", [("diagnose", 1)])
    # Naming the first run again goes on from the last.
    done = await retried(site, failed, settings={"budget_usd": 5})
    assert (done["parent"], calls(site)) == (
        again["run_id"],
        [("plan", 1), ("code", 1), ("challenge", 1), ("review", 1)],
    )
    assert (done["usage"]["model_calls"], done["earlier_usage"]["model_calls"]) == (4, 2)
    assert (await retried(site, failed))["run_id"] == done["run_id"]

    await site.post(f"/v1/runs/{done['run_id']}/accept")
    metrics = (await site.json("/v1/stats", repo=done["repo"]))["metrics"]
    spent = sum(run["usage"]["cost_usd"] for run in (failed, again, done))
    assert metrics["cost_per_merged_pr"]["value"] == pytest.approx(spent, abs=1e-5)
    assert done["run_id"].encode() in git(Path(done["repo"]), "log", "-1", done["branch"])
    bundle = (await site.get(f"/v1/runs/{done['run_id']}/bundle")).content
    assert (await site.post("/v1/bundles/replay", content=bundle)).json()["report"]["commit"] == done["commit"]
    assert (await site.post(f"/v1/runs/{done['run_id']}/retry")).status_code == 409


async def test_an_in_place_run_goes_on_in_mid_stage_of_its_second_attempt(site):
    failed = await site.fix(with_replan() | {"code@2": [LOOK, REFUSED]}, mode="in_place")
    repo = Path(failed["repo"])
    assert "while writing the patch" in failed["failure"]["reason"]
    assert not git(repo, "status", "--porcelain")
    done = await retried(site, failed, key="corrected-key-0123456789")
    assert (done["stop_reason"], calls(site)) == ("completed", [("code", 2), ("challenge", 1), ("review", 1)])
    assert site.model.requests[0].authorization == "Bearer corrected-key-0123456789"
    assert FIX in (repo / "portal/auth.py").read_text()
    assert len(git(repo, "status", "--porcelain").splitlines()) == 2


async def test_spent_attempts_are_counted_anew_and_the_lesson_is_kept(site):
    replies = script(code=wrong_patch(), classify=cause("implementation", "Wait for the refresh."))
    failed = await site.fix(replies, settings={"max_iterations": 1})
    assert f"patchtrail retry {failed['run_id']}" in failed["failure"]["reason"]
    done = await retried(site, failed)
    assert (done["stop_reason"], done["task"]["attempt"], calls(site)[0]) == ("completed", 2, ("plan", 1))
    assert "Wait for the refresh." in json.dumps(site.model.requests[0].body)


async def test_a_call_that_is_under_way_when_the_budget_runs_out_is_kept(site):
    slow = Pause(patch("LIFETIME = 15 * 60  # seconds", "portal/tokens.py", "LIFETIME = 15 * 60")[0])

    def costly(_request):
        slow.wait()
        return LOOK | {"usage": {"prompt_tokens": 900, "completion_tokens": 500_000}}

    nodes = plan(node("portal/auth.py"), node("portal/tokens.py"))
    replies = script(plan=nodes) | {"code/T1": [costly], "code/T2": [slow]}
    run_id = await site.start("/v1/issues", site.issue(replies, settings={"budget_usd": 1}))
    async with site.stream("GET", f"/v1/runs/{run_id}/events") as stream:
        async for line in stream.aiter_lines():
            if "budget ran out" in line:
                await asyncio.sleep(2 * WATCH_S)  # A worker would have dropped its call by now.
                slow.released.set()
    failed = await site.rested(run_id)
    assert failed["usage"]["model_calls"] == len(site.model.requests)
    assert (await retried(site, failed))["stop_reason"] == "completed"
    assert calls(site) == [("code", 2), ("challenge", 1), ("review", 1)]


async def test_a_stage_that_used_up_its_calls_gets_as_many_again(site, monkeypatch):
    monkeypatch.setattr(loop, "MAX_TURNS", 1)
    failed = await site.fix(script(code=[LOOK]))
    assert (await retried(site, failed))["stop_reason"] == "completed"
    assert calls(site) == [("code", 2), ("challenge", 1), ("review", 1)]


async def test_a_conversation_that_was_a_dead_end_starts_over_and_never_comes_back(site):
    failed = await site.fix(script(code=[{"content": "Hmm."}]))
    await retried(site, failed, script(code=[LOOK, REFUSED]))
    assert calls(site) == [("code", 1), ("code", 2)]
    assert (await retried(site, failed))["stop_reason"] == "completed"
    assert calls(site) == [("code", 2), ("challenge", 1), ("review", 1)]


async def test_a_stage_whose_transcript_was_pruned_starts_over(site):
    failed = await site.fix(script(code=[reply(call("read", at="portal/tokens.py")), REFUSED]))
    await site.post("/v1/ledger/prune", json={"days": 0})
    assert (await retried(site, failed))["stop_reason"] == "completed"
    assert {stage for stage, _ in calls(site)} == {"code", "challenge", "review"}


async def test_a_full_disk_is_named_and_the_call_before_it_is_kept(site, monkeypatch):
    async def full(*_):
        raise RuntimeError(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))

    def fill_up(_request):
        monkeypatch.setattr(Sandbox, "run", full)
        return script()["diagnose"][0]

    failed = await site.fix(script(diagnose=[fill_up]))
    assert failed["failure"]["reason"].startswith("The disk is full")
    monkeypatch.undo()
    assert (await retried(site, failed))["stop_reason"] == "completed"
    assert calls(site)[0] == ("plan", 1)


async def test_a_reply_that_the_ledger_could_not_take_is_not_paid_for_again(site, monkeypatch):
    append, refused = Ledger.append, []

    async def once_unavailable(ledger, stream, entries, **options):
        if not refused and any(isinstance(it.event, StepRecorded) and it.event.kind == "model" for it in entries):
            refused.append(stream)
            raise Unavailable("could not extend file")
        return await append(ledger, stream, entries, **options)

    monkeypatch.setattr(Ledger, "append", once_unavailable)
    done = await site.fix(script(code=patch()))
    assert (refused, done["usage"]["model_calls"]) == ([done["run_id"]], len(site.model.requests))
