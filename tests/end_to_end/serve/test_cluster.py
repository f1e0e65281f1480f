"""Every service as its own process with its own folder, over TLS, with the testers on hosts of their own."""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import ExitStack, aclosing
from types import SimpleNamespace

import pytest

from patchtrail.demo import ISSUE, create_repository, recorded_replies
from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.events import Requested, Result
from patchtrail_contracts.stages import SERVICES
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.rpc import Endpoint
from tests.support.cluster import MODEL_KEY, Cluster, all_but, fetch, until
from tests.support.network_hosts import Hosts, certify, inside
from tests.support.repos import git, write_files
from tests.support.telemetry_receivers import DASHBOARDS, otlp_receiver, prometheus

pytestmark = [
    pytest.mark.toolchain,
    pytest.mark.skipif(
        os.geteuid() or not (shutil.which("ip") and shutil.which("openssl")), reason="needs root, iproute2 and openssl"
    ),
]

# Longer than the tests that a run tries first, so only the test stage runs it.
SLOW_TEST = f"""import time, unittest
from portal.auth import Auth
{"#" * 2000}
class Slow(unittest.TestCase):
    def test_it_takes_a_while(self):
        time.sleep(3)
        self.assertTrue(Auth.restore_session)
"""
AT_ZERO_WHEN_ALL_IS_WELL = {
    *("Queue depth", "Oldest waiting request", "Slots in use"),
    *("Failed stages in the last hour", "Requests taken over from dead workers"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "repos").mkdir()
    with ExitStack() as stack:
        hosts = stack.enter_context(Hosts(2))
        certificate, key = certify(folder, hosts.hub)
        receiver, spans = stack.enter_context(otlp_receiver(hosts.hub))
        model = stack.enter_context(ScriptedModel(recorded_replies()))
        shared = {"PATCHTRAIL_TLS_CA": certificate, "OTEL_EXPORTER_OTLP_ENDPOINT": receiver}
        shared |= {"OTEL_BSP_SCHEDULE_DELAY": "200", "no_proxy": "*"}
        bus = {"tls": {"cert_file": certificate, "key_file": key}}
        cluster = stack.enter_context(Cluster(folder, model, host=hosts.hub, bus=bus, variables=shared))
        testers = [
            cluster.serve("tester", inside=inside(name, folder / "repos"), host=address, PATCHTRAIL_SLOTS="1")
            for name, address in hosts.addresses.items()
        ]
        for part in all_but("tester", "ledger-store"):
            cluster.serve(part)
        # Last, so that the others have to wait for it.
        cluster.serve("ledger-store", PATCHTRAIL_TLS_CERT=certificate, PATCHTRAIL_TLS_KEY=key)
        cluster.ready()
        endpoint = Endpoint(cluster.ledger_address, cluster.service_token, (folder / "certificate.pem").read_bytes())
        yield SimpleNamespace(cluster=cluster, testers=testers, spans=spans, model=model, endpoint=endpoint)


def start(site, name, files=None):
    repo = create_repository(site.cluster.folder / "repos" / name)
    if files:
        write_files(repo, files)
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Add a slow test")
    return repo, site.cluster.post("issues", repo=str(repo), title="Signed out", body=ISSUE.read_text())


def busy_tester(site, run_id):
    until(lambda: site.cluster.report(run_id)["task"]["stage"] == "test")
    return until(lambda: next((one for one in site.testers if _runs_tests(one, run_id)), None))


def _runs_tests(tester, run_id):
    return tester.metric("patchtrail_busy_slots") and any(
        line.get("run_id") == run_id and line["message"] == "test: started" for line in lines(tester)
    )


def lines(served):
    return [json.loads(line) for line in served.log().splitlines()]


async def assert_delivered_once(site, repo, run_id):
    report = site.cluster.finished(run_id)
    assert report["task"]["status"] == "completed", report
    assert git(repo, "rev-parse", report["branch"]).decode().strip() == report["commit"]
    async with aclosing(Ledger(site.endpoint)) as ledger:
        history = await ledger.history(run_id)
    requests = [record.seq for record in history if isinstance(record.event, Requested)]
    assert sorted(record.cause for record in history if isinstance(record.event, Result)) == requests
    calls = [request for request in site.model.requests if request.run == run_id]
    assert len(calls) == report["usage"]["model_calls"]
    assert {request.authorization for request in calls} == {f"Bearer {MODEL_KEY}"}
    return history


@pytest.fixture(scope="module")
async def history(site):
    return await assert_delivered_once(site, *start(site, "plain"))


def test_a_run_is_one_connected_trace(site, history):
    run_id, (_, trace, root, _) = history[0].stream, history[0].trace.split("-")
    stages = Counter(f"stage {record.event.stage}" for record in history if isinstance(record.event, Requested))

    def whole():
        spans = [span for span in site.spans if span.trace == trace]
        arrived = Counter(span.name for span in spans) >= stages + Counter(["run"])
        return arrived and {span.parent for span in spans} <= {"", *(span.id for span in spans)} and spans

    spans = until(whole, 30)
    by_id = {span.id: span for span in spans}
    assert [(span.name, span.id) for span in spans if not span.parent] == [("run", root)]
    assert {span.trace for span in site.spans if span.attributes.get("patchtrail.run") == run_id} == {trace}
    assert {span.process for span in spans} >= {"ledger-store", "tester", "coder", "publisher", "finalizer"}

    chats = [span.attributes for span in spans if span.name == "chat scripted"]
    usage = site.cluster.report(run_id)["usage"]
    assert len(chats) == usage["model_calls"]
    assert sum(chat["gen_ai.usage.input_tokens"] for chat in chats) == usage["input_tokens"]
    assert all(len(chat["patchtrail.artifact.prompt"]) == 64 for chat in chats)
    edits = {by_id[span.parent].name for span in spans if span.name == "execute_tool edit"}
    assert edits == {"stage diagnose", "stage code"}
    commands = [by_id[span.parent] for span in spans if span.name == "grpc Run"]
    assert "stage test" in {by_id[command.parent].name for command in commands}
    [analysis] = [span.attributes for span in spans if span.name == "stage analyze"]
    assert (analysis["patchtrail.decision"], analysis["patchtrail.kind"]) == ("Analyzed", "bug")
    assert not re.search(f"restore_session|{MODEL_KEY}", repr(spans))


def test_logs_are_json_with_the_run_id_and_no_secret(site, history):
    logged = [line for served in site.cluster.served for line in lines(served)]
    of_run = [line for line in logged if line.get("run_id") == history[0].stream]
    assert {line["service"] for line in of_run} == {r.producer for r in history if isinstance(r.event, Result)}
    assert {line["trace_id"] for line in of_run} == {history[0].trace.split("-")[1]}
    bus_token = re.search("//(.*)@", site.cluster.bus.url)[1]
    assert not re.search("|".join([MODEL_KEY, site.cluster.token, site.cluster.service_token, bus_token]), repr(logged))


@pytest.mark.skipif(not shutil.which("prometheus"), reason="needs Prometheus")
async def test_prometheus_scrapes_every_service_and_answers_the_dashboard(site, history, tmp_path):
    cluster = site.cluster
    assert fetch(f"{cluster.gateway.url}/metrics")[0] == 401
    targets = [served.url.removeprefix("http://") for served in cluster.served]
    with prometheus(tmp_path, targets, cluster.token) as query:
        until(lambda: len(query("count_over_time((up == 1)[1m:1s]) > 3")) == len(targets), 60)
        for metric in ("patchtrail_queue_depth", "patchtrail_slots"):
            assert {series["metric"]["service"] for series in query(metric)} == set(SERVICES)
        [tokens] = query('sum(patchtrail_model_tokens_total{type="input"})')
        assert int(tokens["value"][1]) == cluster.report(history[0].stream)["usage"]["input_tokens"]

        def shown(panel):
            series = query(panel["targets"][0]["expr"].replace("$__rate_interval", "10m"))
            labels = re.findall(r"{{(\w+)}}", panel["targets"][0]["legendFormat"])
            assert series and all(label in one["metric"] for one in series for label in labels), panel["title"]
            return any(float(one["value"][1]) > 0 for one in series)

        await assert_delivered_once(site, *start(site, "watched"))
        panels = json.loads((DASHBOARDS / "grafana.json").read_text())["panels"]
        until(lambda: {panel["title"] for panel in panels if not shown(panel)} <= AT_ZERO_WHEN_ALL_IS_WELL, 60, 1)
        for metric in set(re.findall(r"patchtrail_\w+", (DASHBOARDS / "alerts.yml").read_text())):
            assert query(metric), metric


async def test_a_tester_that_is_killed_in_mid_run_loses_nothing(site):
    repo, run_id = start(site, "killed", {"tests/test_slow.py": SLOW_TEST})
    victim = busy_tester(site, run_id)
    victim.kill()
    await assert_delivered_once(site, repo, run_id)
    [survivor] = [tester for tester in site.testers if tester is not victim]
    assert survivor.metric("patchtrail_requests_retaken_total") == 1
    victim.start()
    site.cluster.ready(victim)


async def test_a_tester_that_is_stopped_finishes_its_shard_and_takes_no_more(site):
    repo, run_id = start(site, "drained", {"tests/test_slow.py": SLOW_TEST})
    leaver = busy_tester(site, run_id)
    leaver.process.terminate()
    until(lambda: fetch(f"{leaver.url}/healthz") == (503, '{"status":"draining"}'), 10)
    assert leaver.process.wait(60) == 0
    last = [line["message"].split(" in ")[0] for line in lines(leaver) if line["level"] == "info"][-3:]
    assert last == ["draining for up to 600 s", "test: ok", "stopped"]
    await assert_delivered_once(site, repo, run_id)
