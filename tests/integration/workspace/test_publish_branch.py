import shutil
import subprocess

import msgspec
import pytest

from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome
from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Published, Requested
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.report import report
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import StageFailure
from patchtrail_workspace.checkout import perform
from patchtrail_workspace.checkout_operations import operation_for, result_of
from tests.integration.workspace.checkout_run import CheckoutRun, everything
from tests.support.repos import git, write_files


async def edited(resources, repo, mode="branch"):
    return await (await CheckoutRun(resources).start(repo, mode)).edit({"a.txt": b"A\n", "docs/c.txt": None})


def branches(repo):
    return git(repo, "for-each-ref", "--format=%(objectname)", "refs/heads/patchtrail").decode().split()


async def test_the_branch_is_added_once_and_nothing_else_is_touched(resources, repo):
    write_files(repo, {"a.txt": "stashed\n"})
    git(repo, "stash")
    write_files(repo, {"src/b.txt": "staged\n"})
    git(repo, "add", "-A")
    write_files(repo, {"a.txt": "unstaged\n", "new": "untracked\n"})
    added = (".git/objects", ".git/refs/heads/patchtrail", ".git/logs/refs/heads/patchtrail")
    before = everything(repo, skip=added)
    trip = await edited(resources, repo)
    commit = await trip.prove()
    assert await trip.publish() == await trip.publish() == Published(f"patchtrail/{trip.id}", commit=commit)
    assert branches(repo) == [commit]
    assert git(repo, "diff", "--name-status", "HEAD", commit) == b"M\ta.txt\nD\tdocs/c.txt\n"
    assert everything(repo, skip=added) == before


async def test_a_branch_of_that_name_is_never_moved(resources, repo):
    trip = await edited(resources, repo)
    await trip.prove()
    git(repo, "branch", f"patchtrail/{trip.id}")
    before = everything(repo)
    failure = (await trip.publish()).failure
    assert (failure.kind, "holds another commit" in failure.reason) == (FailureClass.ENVIRONMENT, True)
    assert everything(repo) == before


async def test_a_repository_that_is_gone_is_a_named_failure(resources, repo):
    trip = await edited(resources, repo)
    await trip.prove()
    shutil.rmtree(repo)
    assert "no folder" in (await trip.publish()).failure.reason


@pytest.mark.parametrize("mode", ["branch", "in_place", "none"])
async def test_nothing_is_published_past_a_failed_gate(resources, repo, mode):
    trip = await edited(resources, repo, mode)
    await trip.prove(failing=["TEST"])
    with pytest.raises(StageFailure, match="not passed: TEST"):
        await trip.publish()
    with pytest.raises(Refused, match="not passed: TEST"):
        await operation_for(resources.ledger, resources.trees, await trip.run(), Requested(Stage.PUBLISH))
    assert branches(repo) == []


@pytest.mark.parametrize("mode", ["in_place", "none"])
async def test_some_modes_make_no_branch(resources, repo, mode):
    trip = await edited(resources, repo, mode)
    await trip.prove()
    assert (await trip.publish(), branches(repo)) == (Published(), [])


async def test_an_operation_travels_as_json_and_its_outcome_is_checked(resources, repo):
    trip = await edited(resources, repo)
    commit = await trip.prove()
    asked = (resources.ledger, resources.trees, await trip.run(), Requested(Stage.PUBLISH))
    operation = msgspec.json.decode(msgspec.json.encode(await operation_for(*asked)), type=CheckoutOperation)
    outcome = msgspec.json.decode(msgspec.json.encode(perform(str(repo), operation)), type=CheckoutOutcome)
    assert (await result_of(*asked, outcome)).commit == commit
    with pytest.raises(Refused):
        await result_of(*asked, outcome.replace(commit="1" * 40))


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
async def test_the_same_tree_is_signed_once_the_key_is_there(resources, repo, tmp_path):
    key, signers = tmp_path / "key", tmp_path / "signers"
    for setting in (("commit.gpgsign", "true"), ("gpg.format", "ssh"), ("user.signingkey", str(key))):
        git(repo, "config", *setting)
    trip = await edited(resources, repo)
    unsigned = await trip.prove()
    before = everything(repo)
    assert "signing failed" in (await trip.publish()).failure.reason
    assert everything(repo) == before

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"* {key.with_suffix('.pub').read_text()}")
    published = await trip.publish()
    git(repo, "-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", published.branch)
    assert branches(repo) == [published.commit] == [report(await trip.run()).commit] != [unsigned]
    assert git(repo, "diff", unsigned, published.commit) == b""
    key.unlink()
    assert await trip.publish() == published
