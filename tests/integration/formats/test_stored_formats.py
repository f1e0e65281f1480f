"""What a release stored opens whole in every later one. Each numbered folder is such a sample: never change one."""

import gzip
from contextlib import aclosing
from pathlib import Path

import psycopg
import pytest

from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail_contracts.report import RunReport, RunsQuery
from patchtrail_gateway.bundles import export, open_bundle
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.replay import replay, stored_history
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.memory import entries
from patchtrail_ledger.rpc import Endpoint
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_workspace.trees import Trees

SAMPLES = sorted(Path(__file__).parent.glob("[0-9]*"))


def unpacked(sample, name):
    return gzip.decompress((sample / f"{name}.gz").read_bytes())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
async def test_a_stored_bundle_replays(sample, ledger, trees, cache):
    history = await open_bundle(ledger, trees, unpacked(sample, "run.bundle"))
    replayed = await replay(GatewayContext(ledger, trees, cache, "", None), history)
    assert replayed.report.commit == (sample / "commit").read_text().strip()
    assert b"await self.refresh_session" in replayed.files["patch.diff"]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
async def test_a_restored_dump_is_migrated_and_opens_whole(sample, sockets, tmp_path):
    endpoint = Endpoint(f"unix:{sockets}/restored-{sample.name}")
    with Postgres(tmp_path / "postgres") as postgres, Nats(tmp_path / "nats") as bus:
        with psycopg.connect(postgres.url) as database:
            database.execute(unpacked(sample, "ledger.sql"))
        async with serve_ledger(endpoint, postgres.url, bus.url), aclosing(Ledger(endpoint)) as ledger:
            trees = Trees(ledger, tmp_path / "cache")
            await ledger.query("rebuild", None, type(None))
            [run] = await ledger.query("runs", RunsQuery(), list[RunReport])
            replayed = await replay(
                GatewayContext(ledger, trees, tmp_path, "", None), await stored_history(ledger, run.run_id)
            )
            assert run.commit == replayed.report.commit == (sample / "commit").read_text().strip()
            assert "past_fix" in {entry.kind for entry in await entries(ledger, run.repo)}
            # Exporting loads every artifact that the run names.
            assert (await export(ledger, trees, run.run_id)).count(b"\n") == unpacked(sample, "run.bundle").count(b"\n")
