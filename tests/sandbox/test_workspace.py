from patchtrail_contracts.sandbox import Command, Environment
from patchtrail_ledger.objects import File
from tests.support.repos import make_repo, store_head


async def test_changes_lie_on_the_snapshot(sandbox, trees, tmp_path):
    base = await store_head(trees, make_repo(tmp_path, {"a": "1", "b": "2"}))
    edited = base.edited(await trees.changes(base, {"a": None, "c": File(b"3")}))
    await trees._ledger.flush()
    script = "cat *; python3 -c 'print(4)' > /patchtrail/out"
    outcome = await sandbox.run(Command(edited, Environment(), script, collect=("/patchtrail/*",)))
    assert (outcome.output, outcome.files) == ("23", {"/patchtrail/out": b"4\n"})
