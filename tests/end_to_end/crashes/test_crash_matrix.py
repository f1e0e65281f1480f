"""Every fault at every event of a run that includes a replan. A seeded sample by default; PATCHTRAIL_TEST_CRASHES=all.

A trigger holds each run just before its chosen event is stored, which is the worst moment: the effect has happened,
and its record has not.
"""

import asyncio
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import nats
import psycopg
import pytest

from patchtrail import demo
from patchtrail.cli.gateway_client import Gateway
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail_contracts.errors import Unavailable
from patchtrail_contracts.settings import ModelChoice
from patchtrail_gateway.start_run import new_run_id
from tests.support.paths import SEARCH_PATH
from tests.support.repos import git
from tests.support.scripts import with_replan

# A held run keeps a worker's slot, and a service has four.
AT_ONCE = 4
HOLD = """
CREATE TABLE holds (stream text, seq bigint, counter regclass);
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    -- A sequence counts even though the transaction fails.
    PERFORM nextval(counter) FROM holds WHERE stream = NEW.stream AND seq <= NEW.seq;
    IF FOUND THEN RAISE connection_failure; END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER hold BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION hold();
"""


class Stack:
    def __init__(self, folder, cleanup):
        self.folder = folder
        self.postgres = cleanup.enter_context(Postgres(folder / "postgres"))
        self.nats = cleanup.enter_context(Nats(folder / "nats"))
        self.model = cleanup.enter_context(ScriptedModel(with_replan()))
        self.cache = cleanup.enter_context(tempfile.TemporaryDirectory())
        self.listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.gateway = Gateway(f"http://127.0.0.1:{self.listener.getsockname()[1]}", "token", local=True)
        self.start_services()
        cleanup.callback(self.kill_services)
        self.sql(HOLD)

    def start_services(self):
        program, descriptor = Path(__file__).with_name("services_process.py"), self.listener.fileno()
        words = [sys.executable, program, self.postgres.url, self.nats.url, self.cache, str(descriptor)]
        self.services = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[descriptor],
            env=os.environ | {"PATH": SEARCH_PATH},
        )
        assert self.services.stdout.readline() == b"ready\n"

    def kill_services(self):
        self.services.kill()
        self.services.communicate()

    def sql(self, statement, *values):
        with psycopg.connect(self.postgres.url, autocommit=True) as database:
            cursor = database.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def start_run(self, held_before=None):
        key = secrets.token_hex(8)
        run = new_run_id(key)
        if held_before:
            self.sql(f"CREATE SEQUENCE held_{run}")
            self.sql("INSERT INTO holds VALUES (%s, %s, %s)", run, held_before, f"held_{run}")
        repo = demo.create_repository(self.folder / run)
        body = {"repo": str(repo), "body": demo.ISSUE.read_text(), "model": ModelChoice(self.model.url, "scripted")}
        self.gateway.send("POST", "/issues", dict, body, headers={"Idempotency-Key": key})
        return run

    def wait_until_held(self, run):
        wait_for(lambda: self.sql(f"SELECT is_called FROM held_{run}") == [(True,)])

    def finished(self, run):
        def report():
            try:
                seen = self.gateway.get(f"/runs/{run}", dict)
            except Unavailable:
                return None
            return seen if seen["task"]["status"] != "running" else None

        return wait_for(report), list(self.gateway.events(run, 0))


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.25)
    return value


def kill_services(stack, release):
    stack.kill_services()
    release()
    stack.start_services()


def kill_postgres(stack, release):
    os.kill(stack.postgres.pid, signal.SIGKILL)
    stack.postgres.start()
    release()


def kill_nats(stack, release, wipe=False):
    os.kill(stack.nats.pid, signal.SIGKILL)
    release()
    time.sleep(0.3)  # What is appended now is published to nobody.
    if wipe:
        shutil.rmtree(stack.nats.folder / "data")
    stack.nats.start()


def wipe_nats(stack, release):
    kill_nats(stack, release, wipe=True)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Stack(tmp_path_factory.mktemp("crashes"), cleanup)


@pytest.fixture(scope="module")
def undisturbed(stack):
    """The tree, and the events, of the run when nothing goes wrong. The second such run finds the caches warm."""
    stack.finished(stack.start_run())
    report, events = stack.finished(stack.start_run())
    assert report["task"] | {"status": "completed", "attempt": 2} == report["task"]
    return git(report["repo"], "rev-parse", f"{report['commit']}^{{tree}}"), events


def calls_of(stack, run):
    return Counter((r.stage, r.attempt, r.turn) for r in stack.model.requests if r.run == run)


def assert_same_ending(stack, run, undisturbed, repeats_allowed=0):
    tree, expected = undisturbed
    report, events = stack.finished(run)
    assert report["task"]["status"] == "completed", report["failure"]
    assert git(report["repo"], "rev-parse", f"{report['branch']}^{{tree}}") == tree
    assert len(git(report["repo"], "branch", "--list", "patchtrail/*").splitlines()) == 1
    assert [e["type"] for e in events if e["type"] != "StepRecorded"] == [
        e["type"] for e in expected if e["type"] != "StepRecorded"
    ]
    recorded = report["usage"]["model_calls"]
    assert len(calls_of(stack, run)) == recorded
    assert calls_of(stack, run).total() == recorded + repeats_allowed


@pytest.mark.parametrize("fault", [kill_services, kill_postgres, kill_nats, wipe_nats])
def test_a_run_ends_the_same_whichever_event_a_fault_interrupts(stack, undisturbed, fault):
    events = undisturbed[1]
    places = list(range(2, len(events) + 1))
    if os.environ.get("PATCHTRAIL_TEST_CRASHES") != "all":
        # Always among them: a recorded model call whose result is not stored yet, and a branch made but not recorded.
        certain = [next(e["seq"] for e in events if e["type"] == kind) for kind in ("Drafted", "Published")]
        places = certain + random.Random(fault.__name__).sample(places, AT_ONCE - len(certain))
    for start in range(0, len(places), AT_ONCE):
        runs = [stack.start_run(held_before=seq) for seq in places[start : start + AT_ONCE]]
        for run in runs:
            stack.wait_until_held(run)
        # Only a call that was answered and not yet recorded may be made again, and only if its worker died.
        in_flight = {
            run: calls_of(stack, run).total() - stack.gateway.get(f"/runs/{run}", dict)["usage"]["model_calls"]
            for run in runs
        }
        fault(stack, release=lambda: stack.sql("DELETE FROM holds"))
        for run in runs:
            assert in_flight[run] <= 1
            assert_same_ending(stack, run, undisturbed, in_flight[run] if fault is kill_services else 0)


async def test_every_message_delivered_twice(stack, undisturbed):
    copies = []
    async with await nats.connect(stack.nats.url, no_echo=True) as bus:

        async def repeat(message):
            copies.append(await bus.jetstream().publish(message.subject, message.data))

        await bus.subscribe("patchtrail.*", cb=repeat)
        await bus.flush()
        run = await asyncio.to_thread(stack.start_run)
        await asyncio.to_thread(assert_same_ending, stack, run, undisturbed)
    assert len([copy for copy in copies if not copy.duplicate]) > 40
