from pathlib import Path

import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import Command, Environment
from patchtrail_contracts.workspace import Workspace
from patchtrail_ledger.rpc import Endpoint
from patchtrail_sandbox.backends import apparmor, choose
from patchtrail_sandbox.client import Sandbox
from patchtrail_sandbox.policy import Policy, read_policy
from patchtrail_sandbox.service import serve_sandbox


async def test_the_sandbox_in_use_is_named(box, policy):
    assert await box.client.probe() == {"bwrap": "bubblewrap", "docker": "docker"}[policy.backend]


@pytest.mark.toolchain
@pytest.mark.parametrize("policy", ["docker"], indirect=True)
async def test_docker_serves_where_bubblewrap_does_not_start(policy):
    assert (await choose(Path("/bin/false"), policy.replace(backend=None))).name == "docker"
    with pytest.raises(BadInput, match="no image absent; pull it"):
        await choose(None, policy.replace(image="absent"))


async def test_with_no_sandbox_the_service_starts_and_says_why(trees, tmp_path, sockets, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    blocked = tmp_path / "bwrap"
    blocked.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    blocked.chmod(0o755)
    endpoint = Endpoint(f"unix:{sockets}/no-sandbox")
    async with serve_sandbox(endpoint, trees, tmp_path, bwrap=blocked, policy=Policy()):
        client = Sandbox(endpoint)
        for call in (client.probe(), client.run(Command(Workspace("0" * 40), Environment(), "true"))):
            with pytest.raises(BadInput, match=r"uid map: Permission denied.*user namespaces.*No Docker engine"):
                await call
        await client.aclose()


@pytest.mark.parametrize("restricted", ["0", "1"])
@pytest.mark.parametrize(
    "complaint", ["setting up uid map: Permission denied", "loopback: Failed RTM_NEWADDR: Operation not permitted"]
)
async def test_ubuntus_restriction_gets_its_own_cure(tmp_path, monkeypatch, restricted, complaint):
    monkeypatch.setattr(apparmor, "RESTRICTION", tmp_path / "restriction")
    apparmor.RESTRICTION.write_text(f"{restricted}\n")
    (real := tmp_path / "my bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1")
    real.chmod(0o755)
    (tmp_path / "link").symlink_to(real)
    with pytest.raises(BadInput) as refusal:
        await choose(tmp_path / "link", Policy(backend="bwrap"))
    cure = f'''"{real}" flags=(unconfined) {{ userns, }}' | sudo tee /etc/apparmor.d/patchtrail-bwrap && sudo'''
    assert (cure in str(refusal.value)) == (restricted == "1")


def test_the_policy_comes_from_the_operators_variables():
    variables = {"": "docker", "_MEMORY_MB": "512", "_NETWORK": "1", "_READ_ONLY": "/a:/b c", "_IMAGE": "node:22"}
    policy = read_policy({f"PATCHTRAIL_SANDBOX{name}": value for name, value in variables.items()})
    assert policy == Policy("docker", "node:22", memory_mb=512, network=True, read_only=("/a", "/b c"))


@pytest.mark.parametrize(("name", "value"), [("", "none"), ("_DISK_MB", "0"), ("_READ_ONLY", "relative")])
def test_a_bad_variable_is_named(name, value):
    with pytest.raises(BadInput, match=f"PATCHTRAIL_SANDBOX{name} cannot be '{value}'"):
        read_policy({f"PATCHTRAIL_SANDBOX{name}": value})
