"""A bundle that is not what `export` wrote gets one sentence, even if its hashes are good."""

import gzip

import pytest

from patchtrail_contracts.bundle import read_bundle, write_bundle
from patchtrail_contracts.record import GENESIS, Stored, chain_hash
from tests.formats.test_stored_formats import SAMPLES, unpacked
from tests.support.site import servers, shared_site

WHOLE = unpacked(SAMPLES[0], "run.bundle")
BUNDLE = read_bundle(WHOLE)


def rewritten(old, new):
    rows, previous = [], GENESIS
    for row in BUNDLE.events:
        body = row.body.replace(old, new)
        rows.append(Stored(row.seq, previous, previous := chain_hash(previous, row.seq, body), body))
    return write_bundle(BUNDLE.but(events=rows))


DAMAGED = {
    "does not begin as one": gzip.compress(WHOLE),
    "line 3: it is cut off": b"".join(WHOLE.splitlines(keepends=True)[:3])[:-9],
    "line 2: maximum recursion": b'{"patchtrail_bundle":1}\n{"type":"event","body":%s}\n' % (b"[" * 100_000),
    "snapshot is not whole": write_bundle(BUNDLE.but(pack=BUNDLE.pack[:-30])),
    "line 2 names an artifact": write_bundle(BUNDLE.but(contents={})),
    "do not make a run": rewritten(b'"type":"Evaluated"', b'"type":"Authorized"'),
    "newer Patchtrail": rewritten(b'"type":"Planned","version":1', b'"type":"Planned","version":99'),
}


@pytest.fixture(scope="module")
async def gateway():
    with servers() as on:
        async with shared_site(on) as site:
            yield site


@pytest.mark.parametrize("said", DAMAGED)
async def test_a_damaged_bundle_is_refused_with_its_cause(gateway, said):
    answer = await gateway.post("/v1/bundles/replay", content=DAMAGED[said])
    assert (answer.status_code, said in answer.json()["detail"]) == (422, True), answer.text
