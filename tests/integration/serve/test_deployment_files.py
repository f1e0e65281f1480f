"""The compose file and the alert rules, as their own tools read them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import patchtrail_services
from patchtrail.placement import PARTS
from patchtrail.serve.variables import placement_of
from patchtrail_contracts.stages import MODEL_SERVICES, SANDBOX_SERVICES
from patchtrail_gateway.limits import CAPPED
from tests.support.paths import ROOT
from tests.support.telemetry_receivers import DASHBOARDS

COMPOSE = ROOT / "docker-compose.yml"
SECRETS = {f"PATCHTRAIL_{name}": f"{name}-{'0' * 16}" for name in ("SERVICE_TOKEN", "NATS_TOKEN", "DATABASE_PASSWORD")}
SECRETS["PATCHTRAIL_TOKEN"] = "gateway-" + "0" * 16
needs_compose = pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")


def configured(variables):
    command = ["docker-compose", "--env-file", os.devnull, "-f", COMPOSE, "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    answer = configured(SECRETS | {"OPENAI_API_KEY": "the-model-key", "PATCHTRAIL_FORGE_TOKEN": "the-forge-token"})
    assert answer.returncode == 0, answer.stderr
    return json.loads(answer.stdout)["services"]


@needs_compose
@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret):
    answer = configured({name: value for name, value in SECRETS.items() if name != secret})
    assert answer.returncode and secret in answer.stderr


@needs_compose
def test_every_part_is_served_with_variables_that_it_accepts(services, tmp_path):
    assert services.keys() == {*PARTS, "nats", "postgres"}
    for part in PARTS:
        assert services[part]["command"] == ["serve", part]
        given = {name: value or "" for name, value in services[part]["environment"].items()}
        has_sandbox = "sandbox-runner" in placement_of([part], given, sockets=tmp_path, cache=tmp_path).parts
        assert has_sandbox == ("seccomp=unconfined" in services[part]["security_opt"])


@needs_compose
def test_every_service_that_runs_commands_reaches_a_sandbox(services):
    sources = Path(patchtrail_services.__file__).parent
    users = {
        file.relative_to(sources).parts[0].replace("_", "-")
        for file in sources.rglob("*.py")
        if re.search(r"\b(run_tests|execute|Toolbox)\(", file.read_text())
    }
    assert users == set(SANDBOX_SERVICES)
    for name in SANDBOX_SERVICES:
        is_private = "seccomp=unconfined" in services[name]["security_opt"]
        assert is_private or services[name]["environment"]["PATCHTRAIL_SANDBOX_ADDRESS"] == "sandbox-runner:8422"


def test_prometheus_scrapes_every_part():
    assert set(PARTS) <= set(re.findall(r"[\w-]+", (DASHBOARDS / "prometheus.yml").read_text()))


@needs_compose
def test_each_secret_port_and_disk_is_where_it_belongs(services):
    def having(text):
        return {name for name, service in services.items() if text in json.dumps(service)}

    assert having("the-model-key") == set(MODEL_SERVICES)
    assert having("the-forge-token") == {"publisher"}
    assert having(SECRETS["PATCHTRAIL_DATABASE_PASSWORD"]) == {"postgres", "ledger-store"}
    assert having(SECRETS["PATCHTRAIL_TOKEN"]) == having('"ports"') == {"gateway"}
    assert having('"volumes"') == {"postgres"}
    assert all(having(f"PATCHTRAIL_{name.upper()}") == {"gateway"} for name in CAPPED)
    assert having("unconfined") == {"tester", "sandbox-runner"}
    assert not having("docker.sock") | having('"privileged"') | having("cap_add")


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus")
def test_alerts_fire_when_they_should_and_not_otherwise(tmp_path):
    depth, slots = 'patchtrail_queue_depth{service="tester"}', 'patchtrail_slots{service="tester"}'
    age, retaken = (
        f'patchtrail_{name}{{service="tester"}}' for name in ("queue_oldest_seconds", "requests_retaken_total")
    )
    retried = 'patchtrail_deliveries_total{service="tester",outcome="retried"}'
    failed, completed = (f'patchtrail_run_seconds_count{{status="{status}"}}' for status in ("failed", "completed"))
    up = 'up{job="patchtrail"}'
    well = {depth: "3x20", slots: "1x20", age: "30x20", retaken: "0x20", retried: "1x20", up: "1x20"}
    well |= {failed: "0+1x20", completed: "0+1x20"}
    troubles = {
        "": {},
        "PatchtrailLedgerMissing": {depth: "_x20"},
        "PatchtrailProcessDown": {up: "0x20"},
        "PatchtrailServiceMissing": {slots: "_x20"},
        "PatchtrailQueueSlow": {age: "0+60x20"},
        "PatchtrailWorkersDying": {retaken: "0+1x20"},
        "PatchtrailDeliveriesFailing": {retried: "0+60x20"},
        "PatchtrailRunsFailing": {completed: "0x20"},
    }
    cases = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in (well | trouble).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "20m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, trouble in troubles.items()
    ]
    shutil.copytree(DASHBOARDS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "gateway-token").touch()
    (tmp_path / "cases.yml").write_text(json.dumps({"rule_files": ["alerts.yml"], "tests": cases}))
    for words in (["check", "config", "prometheus.yml"], ["test", "rules", "cases.yml"]):
        answer = subprocess.run(["promtool", *words], cwd=tmp_path, capture_output=True, text=True)
        assert answer.returncode == 0, answer.stdout + answer.stderr
