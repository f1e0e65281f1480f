"""A bundle that is not what `export` wrote gets one sentence, even if its hashes are good."""

import gzip

import pytest

from patchtrail_contracts.bundle import read_bundle, write_bundle
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import GENESIS, Stored, chain_hash, verified
from patchtrail_workspace.git import git
from tests.integration.formats.test_stored_formats import SAMPLES, unpacked
from tests.support.in_process_stack import servers, shared_site

WHOLE = unpacked(SAMPLES[0], "run.bundle")
BUNDLE = read_bundle(WHOLE)


def rewritten(old, new):
    rows, previous = [], GENESIS
    for row in BUNDLE.events:
        body = row.body.replace(old, new)
        rows.append(Stored(row.seq, previous, previous := chain_hash(previous, row.seq, body), body))
    return write_bundle(BUNDLE.replace(events=rows))


DAMAGED = {
    "does not begin as one": gzip.compress(WHOLE),
    "line 3: it is cut off": b"".join(WHOLE.splitlines(keepends=True)[:3])[:-9],
    "line 2: maximum recursion": b'{"patchtrail_bundle":1}\n{"type":"event","body":%s}\n' % (b"[" * 100_000),
    "snapshot is not whole": write_bundle(BUNDLE.replace(pack=BUNDLE.pack[:-30])),
    "line 2 names an artifact": write_bundle(BUNDLE.replace(contents={})),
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


@pytest.mark.parametrize(("content", "levels"), [(b"", 9), (bytes(2**20), 4)], ids=["paths", "bytes"])
async def test_a_small_pack_that_unpacks_to_too_much_is_refused(gateway, tmp_path, content, levels):
    git("init", "-q", cwd=tmp_path)
    entry = b"100644 blob " + git("hash-object", "-w", "--stdin", cwd=tmp_path, stdin=content).strip()
    for _ in range(levels):
        tree = git("mktree", cwd=tmp_path, stdin=b"".join(b"%s\t%d\n" % (entry, n) for n in range(10))).strip()
        entry = b"040000 tree " + tree
    pack = git("pack-objects", "--stdout", "--revs", "-q", cwd=tmp_path, stdin=tree + b"\n")
    bundle = read_bundle(rewritten(fold(verified(BUNDLE.events)).workspace.tree.encode(), tree)).replace(pack=pack)
    for answer in (
        await gateway.put(f"/v1/snapshots/{tree.decode()}?repo=r", content=pack),
        await gateway.post("/v1/bundles/replay", content=write_bundle(bundle)),
    ):
        assert (answer.status_code, "unpacks to over" in answer.json()["detail"]) == (422, True), answer.text
