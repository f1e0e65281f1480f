import asyncio
import secrets
from contextlib import aclosing
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from patchtrail_contracts.artifacts import Note
from patchtrail_contracts.base import Blob
from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.events import CancelRequested, Forgotten
from patchtrail_contracts.record import BrokenChain, verified
from patchtrail_contracts.rpc import ledger_pb2 as pb
from patchtrail_contracts.rpc.ledger_pb2_grpc import LedgerServicer, add_LedgerServicer_to_server
from patchtrail_ledger.client import Entry, Ledger
from patchtrail_ledger.rpc import Endpoint, WriteConflict, serving
from patchtrail_ledger.server.database import open_database
from patchtrail_ledger.server.migrate import migrate


@pytest.fixture
def stream():
    return secrets.token_hex(6)


async def test_concurrent_appends_form_one_chain_and_a_repeated_key_appends_nothing(ledger, stream):
    await asyncio.gather(
        *(ledger.append(stream, [Entry(Forgotten(n), f"k{n % 20}")], producer="test") for n in range(60))
    )
    records = verified(await ledger.rows(stream))
    assert sorted(record.key for record in records) == sorted(f"k{n}" for n in range(20))


async def test_of_many_appends_at_one_version_exactly_one_wins(ledger, stream):
    appends = [ledger.append(stream, [Entry(Forgotten(n), str(n))], producer="test", expected=0) for n in range(10)]
    outcomes = await asyncio.gather(*appends, return_exceptions=True)
    assert sum(isinstance(outcome, WriteConflict) for outcome in outcomes) == 9
    assert len(await ledger.history(stream)) == 1


@pytest.mark.parametrize(
    "statement",
    ["UPDATE events SET body = ''", "DELETE FROM events", "TRUNCATE events", "UPDATE artifacts SET content = ''"],
)
async def test_the_database_refuses_to_change_history(ledger, postgres, statement):
    with psycopg.connect(postgres.url) as database, pytest.raises(psycopg.Error, match="append-only"):
        database.execute(statement)


async def test_a_changed_dropped_or_moved_event_breaks_the_chain_at_its_place(ledger, stream):
    await ledger.append(stream, [Entry(Forgotten(n), str(n)) for n in range(3)], producer="test")
    one, two, three = await ledger.rows(stream)
    for rows in ([one, two.replace(body=two.body + b" "), three], [one, three], [one, three.replace(seq=2)]):
        with pytest.raises(BrokenChain, match="event 2"):
            verified(rows)


async def test_an_artifact_is_stored_with_the_next_append_and_read_by_any_client(ledger, ledger_endpoint, stream):
    ref, other = ledger.keep(Note(stream)), Ledger(ledger_endpoint)
    with pytest.raises(NotFound):
        await other.load(ref)
    await ledger.append(stream, [Entry(CancelRequested(), "a")], producer="test")
    assert await other.load(ref) == Note(stream)
    await other.aclose()


async def test_a_request_has_one_holder_until_it_is_given_back_or_settled(ledger, stream):
    await ledger.append(stream, [Entry(CancelRequested(), "a", "nobody")], producer="test")
    claims = [await ledger.claim(stream, 1, worker, 60) for worker in ("one", "two", "one")]
    assert claims == [1, 0, 1]
    await ledger.claim(stream, 1, "one", 0)
    assert await ledger.claim(stream, 1, "two", 60) == 1
    await ledger.append(stream, [], producer="test", settles=[1])
    assert await ledger.claim(stream, 1, "two", 60) == 0


async def test_a_reader_that_waits_is_woken_by_an_append(ledger, stream):
    waiting = asyncio.create_task(ledger.history(stream, beyond=0, wait_s=3600))
    await asyncio.sleep(0.05)
    await ledger.append(stream, [Entry(CancelRequested(), "a")], producer="test")
    assert len(await asyncio.wait_for(waiting, 60)) == 1


async def test_a_wrong_token_is_refused(ledger_endpoint):
    stranger = Ledger(Endpoint(ledger_endpoint.address, "wrong"))
    with pytest.raises(BadInput, match="token"):
        await stranger.read(Blob("00"))
    await stranger.aclose()


async def test_a_ledger_from_a_newer_release_is_refused(ledger, postgres):
    await migrate(postgres.url)
    with psycopg.connect(postgres.url, autocommit=True) as database:
        database.execute("INSERT INTO migrations VALUES (9999)")
        try:
            with pytest.raises(BadInput, match="newer"):
                await migrate(postgres.url)
        finally:
            database.execute("DELETE FROM migrations WHERE number = 9999")


async def test_a_databases_own_defaults_cost_neither_appends_nor_durability(postgres):
    with psycopg.connect(postgres.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE odd ENCODING 'SQL_ASCII' TEMPLATE template0")
        admin.execute("ALTER DATABASE odd SET default_transaction_isolation = 'serializable'")
        admin.execute("ALTER DATABASE odd SET synchronous_commit = off")
    await migrate(url := make_conninfo(postgres.url, dbname="odd"))
    async with open_database(url) as database:
        events = [pb.NewEvent(key=f"键{n}", body=b"{}", service="tester") for n in range(40)]
        await asyncio.gather(*(database.append(pb.AppendRequest(stream="one", events=[event])) for event in events))
        assert (await database.queues())["tester"].unfinished == 40
        assert await database.query("SHOW synchronous_commit") == [("on",)]


async def test_a_value_that_postgres_can_never_store_fails_and_is_not_waited_out(ledger, stream):
    with pytest.raises(RuntimeError, match="index row"):
        await ledger.append(stream, [Entry(CancelRequested(), secrets.token_hex(4000))], producer="test")


async def test_a_long_refusal_in_any_script_reaches_the_caller_as_itself(sockets):
    async def refuse(*_):
        raise BadInput("坏" * 5000)

    endpoint = Endpoint(f"unix:{sockets}/refusing")
    methods = {name: refuse for name in vars(LedgerServicer) if name[0].isupper()}
    async with (
        serving(endpoint, add_LedgerServicer_to_server, SimpleNamespace(**methods)),
        aclosing(Ledger(endpoint)) as client,
    ):
        with pytest.raises(BadInput, match=r"^坏{600,}$"):
            await client.rows("any")


async def test_what_was_read_is_let_go_after_a_while_and_read_again(ledger_endpoint, stream, monkeypatch):
    monkeypatch.setattr("patchtrail_ledger.client._CACHED_S", 0.05)
    async with aclosing(Ledger(ledger_endpoint)) as client:
        [first] = await client.append(stream, [Entry(CancelRequested(), "one")], producer="test")
        await asyncio.sleep(0.1)
        again, _ = await client.append(stream, [Entry(CancelRequested(), "two")], producer="test")
        assert again == first and again is not first


async def test_many_contents_come_in_as_many_replies_as_they_need(ledger, ledger_endpoint, stream, monkeypatch):
    monkeypatch.setattr("patchtrail_ledger.server.service.FULL_REPLY", 2000)
    contents = [b"", stream.encode() * 1000, *(f"{stream} {n}".encode() for n in range(600))]
    kept, absent = {ledger.keep_bytes(content): content for content in contents}, Blob.of(stream.encode())
    await ledger.flush()
    async with aclosing(Ledger(ledger_endpoint)) as other:
        assert await other.find_all([absent, *kept]) == kept
        with pytest.raises(NotFound, match=absent.blob):
            await other.read_all([*kept, absent])
