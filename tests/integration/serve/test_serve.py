"""What `serve` refuses, what it waits for, and how it reports its health."""

import json
import socket
import subprocess
import sys
from contextlib import aclosing

import pytest

from patchtrail.demo import ISSUE, create_repository, recorded_replies
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.placement import PARTS
from patchtrail.serve.variables import listener_for, placement_of
from patchtrail.wiring import operator_model
from patchtrail_contracts.errors import BadInput
from patchtrail_runtime.keyring import Keyring
from tests.support.cluster import Cluster, all_but, fetch, free_port, until

GOOD = {
    "SERVICE_TOKEN": "s" * 16,
    "TOKEN": "t" * 16,
    "NATS_URL": "nats://secret@127.0.0.1:1",
    "DATABASE_URL": "postgresql://127.0.0.1:1/none",
    "LEDGER_ADDRESS": "127.0.0.1:1",
}


def given(**changes):
    return {f"PATCHTRAIL_{name}": value for name, value in (GOOD | changes).items()}


@pytest.fixture
def place(tmp_path):
    return lambda names, **changes: placement_of(names.split(), given(**changes), sockets=tmp_path, cache=tmp_path)


@pytest.mark.parametrize(
    ("names", "variable", "value"),
    [
        ("tester", "SERVICE_TOKEN", ""),
        ("tester", "SERVICE_TOKEN", "short"),
        ("tester", "SERVICE_TOKEN", "é" * 20),
        ("gateway", "TOKEN", ""),
        ("tester", "NATS_URL", ""),
        ("tester", "NATS_URL", "nats://127.0.0.1:1"),
        ("tester", "NATS_URL", "nats://secret@127.0.0.1:port"),
        ("ledger-store", "DATABASE_URL", ""),
        ("tester", "LEDGER_ADDRESS", ""),
        ("tester", "LEDGER_ADDRESS", "http://127.0.0.1:1"),
        ("tester", "LEDGER_ADDRESS", "127.0.0.1:70000"),
        ("sandbox-runner", "SANDBOX_ADDRESS", ""),
        ("tester", "SLOTS", "0"),
        ("tester", "DRAIN_SECONDS", "soon"),
        ("gateway", "ALLOW", "repos"),
        ("tester", "TLS_CA", "/no/such/file"),
    ],
)
def test_a_missing_or_wrong_variable_is_named_and_no_secret_is_quoted(place, names, variable, value):
    with pytest.raises(BadInput, match=f"PATCHTRAIL_{variable}") as refusal:
        place(names, **{variable: value})
    assert "secret@" not in str(refusal.value)


def test_tls_that_is_half_set_up_never_falls_back_to_plain_text(place):
    with pytest.raises(BadInput, match="half set up"):
        place("ledger-store", TLS_CERT=__file__, TLS_KEY=__file__)
    with pytest.raises(BadInput, match="cannot be used"):
        place("tester", TLS_CA=__file__)


def test_a_part_that_runs_commands_brings_a_sandbox_runner_unless_given_one(place):
    assert place("all", LEDGER_ADDRESS="").parts == PARTS
    assert place("tester", TOKEN="", DATABASE_URL="").parts == ("sandbox-runner", "tester")
    assert place("coder", SANDBOX_ADDRESS="127.0.0.1:2").parts == ("coder",)
    assert place("search").parts == ("search",)
    with pytest.raises(BadInput, match="no service testers"):
        place("testers")


def test_only_model_stages_need_or_take_the_model_key(place, monkeypatch):
    monkeypatch.setenv("PATCHTRAIL_MODEL", "a-model")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    keys = Keyring()
    assert operator_model(place("gateway"), keys).name == "a-model"
    with pytest.raises(BadInput, match="OPENAI_API_KEY"):
        operator_model(place("coder"), keys)
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    operator_model(place("gateway tester"), keys)
    assert not keys.secrets()
    operator_model(place("coder"), keys)
    assert keys.secrets() == {"a-key"}


def test_a_taken_port_is_refused(place):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BadInput, match="PATCHTRAIL_LISTEN"):
        listener_for(place("gateway"), f"127.0.0.1:{taken.getsockname()[1]}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ScriptedModel(recorded_replies()) as model, Cluster(tmp_path_factory.mktemp("serve"), model) as cluster:
        cluster.ready(cluster.serve(*all_but("search")))
        yield cluster


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("SERVICE_TOKEN", lambda _: "w" * 16, "service token is wrong"),
        ("NATS_URL", lambda cluster: cluster.bus.url.replace("//", "//wrong"), "NATS refused the credentials"),
        ("NATS_URL", lambda _: f"nats://secret@127.0.0.1:{free_port()}", "NATS cannot be reached"),
    ],
)
def test_wrong_credentials_or_an_absent_bus_end_it_with_one_sentence(cluster, variable, value, said):
    served = cluster.serve("memory", PATCHTRAIL_WAIT_SECONDS="1", **{f"PATCHTRAIL_{variable}": value(cluster)})
    assert served.process.wait(120) == 2
    assert said in served.log().splitlines()[-1]


def test_a_shared_gateway_reads_only_what_is_allowed(cluster, tmp_path):
    body = {"repo": str(create_repository(tmp_path)), "title": "Signed out"}
    status, text = fetch(f"{cluster.gateway.url}/v1/issues", cluster.token, body)
    assert (status, "PATCHTRAIL_ALLOW" in text) == (403, True)


def test_health_follows_the_bus(cluster):
    cluster.bus.stop()
    try:
        status, text = fetch(f"{cluster.gateway.url}/healthz")
    finally:
        cluster.bus.start()
    assert (status, json.loads(text)["failing"]) == (503, ["bus"])
    cluster.ready(cluster.gateway)


def test_a_ledger_store_alone_is_unhealthy_without_the_bus(tmp_path):
    with Cluster(tmp_path) as own:
        own.ready(served := own.serve("ledger-store"))
        own.bus.stop()
        assert json.loads(fetch(f"{served.url}/healthz")[1])["failing"] == ["bus"]
        own.bus.start()
        own.ready()


def test_a_new_process_counts_model_costs_from_zero_so_that_its_first_call_shows(cluster):
    cluster.ready(served := cluster.serve("planner"))
    assert 'patchtrail_model_cost_usd_total{service="planner"} 0.0' in fetch(f"{served.url}/metrics")[1]
    served.kill()


# A searcher that dies as a process does when it runs out of memory.
DYING = """
import os, sys
from patchtrail.cli.main import main
from patchtrail_services.search import handler as search
from patchtrail_runtime import worker
search.HANDLERS.update(dict.fromkeys(search.HANDLERS, lambda job: os._exit(9)))
worker.LEASE_S = 0.1
main(["serve", "search"])
"""


async def test_a_request_that_kills_its_workers_ends_as_that_runs_failure(cluster):
    repo = str(create_repository(cluster.folder / "repos/poison"))
    run_id = cluster.post("issues", repo=repo, title="Signed out", body=ISSUE.read_text())
    until(lambda: cluster.report(run_id)["task"]["stage"] == "search")
    env = cluster.variables("search") | {"PATCHTRAIL_HOME": str(cluster.folder / "dying")}
    assert subprocess.run([sys.executable, "-c", DYING], env=env, timeout=120).returncode == 9
    # Seven more deaths leave the same in the ledger, claims that lapse, and a process each would be slow.
    async with aclosing(cluster.ledger()) as ledger:
        seq, deaths = len(await ledger.history(run_id)), 1
        while deaths < 8:
            deaths = await ledger.claim(run_id, seq, f"dead-{deaths}", 0.001) or deaths
    cluster.serve("search")
    report = cluster.finished(run_id)
    assert (report["task"]["status"], report["failure"]["service"]) == ("failed", "search")
    assert "8 workers died on the search request" in report["failure"]["reason"]

    next_run = cluster.post("issues", repo=repo, title="Signed out", body=ISSUE.read_text())
    assert cluster.finished(next_run)["task"]["status"] == "completed"
