"""How requests reach workers: in turns, once, and again when the bus has lost them."""

import asyncio
import os
from contextlib import aclosing
from unittest.mock import AsyncMock

import nats
import pytest
from nats.js.api import AckPolicy, ConsumerConfig
from prometheus_client import REGISTRY

from patchtrail_contracts.events import Requested
from patchtrail_contracts.stages import STREAM, Stage, subject
from patchtrail_ledger import client
from patchtrail_ledger.bus import ACK_WAIT_S, ensure_topology
from patchtrail_ledger.client import Entry
from patchtrail_ledger.rpc import Endpoint
from patchtrail_ledger.server import outbox_relay, service
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_runtime.consumers import Consumer, consuming
from tests.support.cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("queues")) as cluster:
        yield cluster


@pytest.fixture
async def ledger(cluster, monkeypatch):
    class OwnRelay(outbox_relay.Relay):
        sweep = outbox_relay.Relay.sweep

    # Only this ledger sweeps, because the one that other tests of the process share would set the same gauges.
    monkeypatch.setattr(service, "Relay", OwnRelay)
    monkeypatch.setattr(outbox_relay.Relay, "sweep", AsyncMock())
    monkeypatch.setattr(outbox_relay, "SWEEP_S", 0.05)
    # On a busy machine a sweep could add a copy, and so an extra turn.
    monkeypatch.setattr(outbox_relay, "REPUBLISH_AFTER_S", 600)
    endpoint = Endpoint(cluster.ledger_address, cluster.service_token)
    async with serve_ledger(endpoint, cluster.postgres.url, cluster.bus.url), aclosing(cluster.ledger()) as ledger:
        yield ledger


@pytest.fixture
async def jetstream(cluster):
    async with await nats.connect(cluster.bus.url) as bus:
        yield bus.jetstream()


async def request(ledger, run, shards):
    entries = [Entry(Requested(Stage.TEST, str(shard)), str(shard), "tester") for shard in range(shards)]
    await ledger.append(run, entries, producer="test")


async def served_in_order(cluster, ledger, count, meanwhile=None):
    """The runs whose requests a tester with one slot takes."""
    order, done = [], asyncio.Event()

    async def work(pointer):
        if await ledger.claim(pointer.stream, pointer.seq, "tester", 60):
            order.append(pointer.stream)
            if meanwhile:
                await meanwhile(len(order))
            await ledger.append(pointer.stream, [], producer="test", settles=[pointer.seq])
            if len(order) == count:
                done.set()

    async with consuming(cluster.bus.url, {"tester": Consumer(work, 1)}, drain_s=5):
        await asyncio.wait_for(done.wait(), 60)
    return order


async def test_a_small_run_waits_for_one_shard_of_a_big_one_not_for_all(cluster, ledger):
    async def small_run_arrives(taken):
        if taken == 3:
            await request(ledger, "small", 1)

    await request(ledger, "big", 20)
    order = await served_in_order(cluster, ledger, 21, small_run_arrives)
    assert order == ["big"] * 3 + ["small"] + ["big"] * 17


async def test_big_runs_take_turns(cluster, ledger):
    for run in "abc":
        await request(ledger, run, 4)
    assert await served_in_order(cluster, ledger, 12) == list("abc") * 4


async def test_a_waiting_queue_is_measured_and_gets_no_copies_until_the_bus_loses_it(
    cluster, ledger, jetstream, monkeypatch
):
    def gauge(name):
        return REGISTRY.get_sample_value(f"patchtrail_queue_{name}", {"service": "tester"})

    # The gauges and the bus may still show an earlier test's queue.
    while gauge("depth") != 0 or gauge("oldest_seconds"):
        await asyncio.sleep(0.05)
    await jetstream.purge_stream(STREAM)
    stream = (await jetstream.stream_info(STREAM)).config
    await jetstream.update_stream(stream.evolve(duplicate_window=0.1))
    await request(ledger, "waiting", 3)
    while (await jetstream.consumer_info(STREAM, "tester")).num_pending < 3:
        await asyncio.sleep(0.05)
    monkeypatch.setattr(outbox_relay, "REPUBLISH_AFTER_S", 0.2)
    while gauge("oldest_seconds") <= 1.5:
        await asyncio.sleep(0.05)
    assert gauge("depth") == 3
    assert (await jetstream.consumer_info(STREAM, "tester")).num_pending == 3
    await jetstream.purge_stream(STREAM)
    assert await served_in_order(cluster, ledger, 3) == ["waiting"] * 3


async def test_an_earlier_releases_consumer_is_brought_up_to_date(ledger, jetstream):
    older = ConsumerConfig(durable_name="tester", filter_subject=subject("tester"), ack_policy=AckPolicy.EXPLICIT)
    await jetstream.add_consumer(STREAM, older.evolve(ack_wait=99, max_waiting=4096))
    await ensure_topology(jetstream, update=True)
    assert (await jetstream.consumer_info(STREAM, "tester")).config.ack_wait == ACK_WAIT_S


async def test_large_contents_are_sent_once_and_in_pieces_however_many_appends_wait(cluster, ledger, monkeypatch):
    monkeypatch.setattr(client, "MAX_CONTENT", 2**18)
    sizes, append = [], ledger._stub.Append

    def measured(request, **options):
        sizes.append(sum(map(len, request.contents)))
        return append(request, **options)

    ledger._stub.Append = measured
    contents = [os.urandom(2**18) for _ in range(5)]
    blobs = [ledger.keep_bytes(content) for content in contents]
    entry = Entry(Requested(Stage.TEST), "only")
    await asyncio.gather(*(ledger.append(f"large{number}", [entry], producer="test") for number in range(8)))
    assert (sum(sizes), max(sizes)) == (5 * 2**18, 2 * 2**18)
    async with aclosing(cluster.ledger()) as other:
        assert [await other.read(blob) for blob in blobs] == contents


async def test_a_failed_delivery_comes_again_and_a_malformed_message_is_dropped(cluster, ledger, jetstream, caplog):
    deliveries, done = [], asyncio.Event()

    async def fail_once(pointer):
        deliveries.append(pointer.stream)
        if len(deliveries) == 1:
            raise OSError("the disk is full")
        done.set()

    await jetstream.purge_stream(STREAM)
    async with consuming(cluster.bus.url, {"tester": Consumer(fail_once, 1)}):
        for body in (b"not JSON", b'{"stream": 1}', b'{"stream": "retried", "seq": 1}'):
            await jetstream.publish(subject("tester"), body, headers={"content-type": "application/json"})
        await asyncio.wait_for(done.wait(), 60)
    assert deliveries == ["retried", "retried"]
    assert caplog.text.count("points at no event") == 2
