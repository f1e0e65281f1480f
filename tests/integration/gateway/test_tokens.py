"""Named tokens on a shared gateway, and the record of who did what."""

import asyncio
import re

import pytest

from patchtrail_contracts.events import Asked, RunEnded, Stopped
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.redaction import MASK, redact
from patchtrail_contracts.settings import ModelChoice
from patchtrail_contracts.verdict import Rollback
from patchtrail_ledger.client import Entry
from tests.support.cli import Cli
from tests.support.in_process_stack import TOKEN, shared_site


@pytest.fixture(scope="module")
async def site(on):
    async with shared_site(on, model=ModelChoice("http://model.invalid/v1", "unused")) as client:
        yield client


async def token_of(site, name, **fields):
    issued = (await site.post("/v1/tokens", json={"name": name, **fields})).raise_for_status()
    return {"Authorization": f"Bearer {issued.json()['token']}"}


async def start(site, person):
    started = await site.post("/v1/issues", json={"repo": site.new_repo(), "title": "Slow"}, headers=person)
    return started.json()["run_id"]


async def happens(site, run, *events):
    """No worker runs here, so the test appends what the orchestrator would."""
    version = len(await site.ledger.history(run))
    await site.ledger.append(run, [Entry(it, f"{version}/{n}") for n, it in enumerate(events)], producer="test")


async def actions(site, run):
    return [(action["what"], action["by"]) for action in (await site.json(f"/v1/runs/{run}"))["actions"]]


async def test_each_action_records_its_person(site):
    ada, grace = await token_of(site, "ada"), await token_of(site, "grace@example.com")
    run, other = await asyncio.gather(start(site, ada), start(site, grace))
    await happens(site, run, Asked(Failure("planner", "Which page?")))
    await site.post(f"/v1/runs/{run}/resume", json={"message": "The first."}, headers=ada)
    await happens(site, run, Asked(Failure("reviewer", "May it?", rule="lint")))
    await site.post(f"/v1/runs/{run}/resume", json={"approve": True}, headers=grace)
    await happens(site, run, Stopped("completed"), RunEnded(Rollback()))
    await site.post(f"/v1/runs/{run}/accept")
    assert await actions(site, run) == [
        ("started", "ada"),
        ("answered", "ada"),
        ("approved", "grace@example.com"),
        ("accepted", "operator"),
    ]

    await site.post(f"/v1/runs/{other}/cancel", headers=ada)
    assert await actions(site, other) == [("started", "grace@example.com"), ("cancelled", "ada")]
    await happens(site, other, Stopped("error", Failure("analyzer", "Down.")), RunEnded(Rollback()))
    retried = (await site.post(f"/v1/runs/{other}/retry", headers=ada)).json()["run_id"]
    assert (await actions(site, retried))[0] == ("started", "ada")


async def test_a_read_only_token_changes_nothing_and_no_named_token_is_the_operators(site):
    reader, writer = await token_of(site, "reader", read_only=True), await token_of(site, "writer")
    refused = {"reader": set(), "writer": set()}
    paths = (await site.json("/openapi.json"))["paths"]
    routes = {(method.upper(), path) for path in paths if path.startswith("/v1") for method in paths[path]}
    # No run's id starts with x. A digit could name one that never ends, and its events would be awaited for ever.
    for method, path in routes:
        for name, person in (("reader", reader), ("writer", writer)):
            if (await site.request(method, re.sub(r"\{\w+\}", "x", path), headers=person)).status_code == 403:
                refused[name].add((method, path))
    operators = {route for route in routes if route[1].startswith(("/v1/tokens", "/v1/ledger"))}
    questions = {("POST", path) for path in ("/v1/why", "/v1/stats", "/v1/runs/{run_id}/replay")}
    assert refused["writer"] == operators
    assert refused["reader"] == operators | {route for route in routes if route[0] != "GET"} - questions
    run = await start(site, writer)
    assert (await site.get(f"/v1/runs/{run}", headers=reader)).status_code == 200
    assert (await site.post(f"/v1/runs/{run}/replay?rerun=true", headers=reader)).status_code == 403


async def test_a_revoked_token_stops_at_once_even_in_an_open_stream(site, tmp_path):
    def command(*words):
        variables = {"PATCHTRAIL_URL": site.url, "PATCHTRAIL_TOKEN": TOKEN}
        return asyncio.to_thread(Cli(tmp_path), "token", *words, env=variables)

    token = (await command("add", "leaver")).stdout.strip()
    leaver = {"Authorization": f"Bearer {token}"}
    assert redact(f"with {token} it fails") == f"with {MASK} it fails"
    assert token.encode() not in b"".join(row.body for row in await site.ledger.rows("tokens"))
    for taken in ("Leaver", "operator"):
        assert (await site.post("/v1/tokens", json={"name": taken})).status_code == 409

    assert (await command("revoke", "leaver?")).status == 2
    run = await start(site, leaver)
    async with site.stream("GET", f"/v1/runs/{run}/events", headers=leaver) as stream:
        assert "leaver" not in (await command("revoke", "leaver")).stdout
        await site.post(f"/v1/runs/{run}/cancel")
        seen = await stream.aread()
    assert b"RunStarted" in seen and b"CancelRequested" not in seen
    assert (await site.get("/v1/runs", headers=leaver)).status_code == 401
    assert (await site.get("/v1/runs", headers=await token_of(site, "leaver"))).status_code == 200
    assert (await site.get("/v1/runs", headers=leaver)).status_code == 401
