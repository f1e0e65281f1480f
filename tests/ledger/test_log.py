import asyncio
import secrets

import psycopg
import pytest

from patchtrail_contracts.base import Blob
from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.events import CancelRequested, Forgotten
from patchtrail_contracts.reasoning import Note
from patchtrail_contracts.record import BrokenChain, verified
from patchtrail_ledger.client import Entry, Ledger
from patchtrail_ledger.rpc import Endpoint, WriteConflict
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
    for rows in ([one, two.but(body=two.body + b" "), three], [one, three], [one, three.but(seq=2)]):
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
