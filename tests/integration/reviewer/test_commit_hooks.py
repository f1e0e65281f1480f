"""The project's commit hooks, in the real sandbox."""

from dataclasses import replace

import pytest

from patchtrail_contracts import events as e
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_services.pr_builder.handler import describe
from patchtrail_workspace.checkout import Checkout
from tests.support.repos import git, make_repo, write_files

NO_PLAIN_SUM = "if git diff --cached | grep -q '^+.*return a + b'; then echo 'Use operator.add.'; exit 1; fi\n"


@pytest.fixture
def described(recorded, sandbox, ledger):
    """The result, and if it is good the message and the description."""

    async def run(hooks, edits=None, **settings):
        base = {f".husky/{name}": script for name, script in hooks.items()}
        bench = await recorded(base=base, edits=edits, started={"settings": Settings(**settings)})
        bench.resources = replace(bench.resources, sandbox=sandbox)
        result = await bench.handle(Stage.DESCRIBE, describe)
        if not isinstance(result, e.Described):
            return result.failure
        return (await ledger.load(result.spec)).message, (await ledger.load(result.pull_request)).body

    return run


async def test_a_refusal_fails_the_attempt_even_if_the_patch_empties_the_hook(described, ledger):
    edits = {"sum.py": "def add(a, b):\n    return a + b\n", ".husky/pre-commit": "true\n"}
    failure = await described({"pre-commit": NO_PLAIN_SUM}, edits)
    assert (failure.kind, failure.rule) == (None, "commit-hooks")
    assert b"Use operator.add." in await ledger.read(failure.detail)
    _, body = await described({}, edits, allow=("commit-hooks",))
    assert "commit hook" not in body


@pytest.mark.parametrize(("script", "why"), [("gitleaks protect\n", "gitleaks"), ("echo Broken; false\n", "Broken")])
async def test_a_hook_that_cannot_run_is_named_and_the_others_still_count(described, script, why):
    adds_an_id = 'git interpret-trailers --in-place --trailer "Change-Id: $(git branch --show-current)" "$1"\n'
    message, body = await described({"pre-commit": script, "commit-msg": adds_an_id}, branch_name="fix/")
    assert message.startswith("Keep the sign in add\n\nPatchtrail-Run: ") and "\nChange-Id: fix/" in message
    [line] = [line for line in body.splitlines() if "`pre-commit`" in line]
    assert "not run" in line and why in line


async def test_a_message_that_is_refused_is_tried_as_a_conventional_commit_and_then_asked_about(described):
    hooks = {
        "pre-commit": "echo >> sum.py; git add sum.py\n",
        "commit-msg": "grep -q '^fix: ' \"$1\" || { echo 'No type.'; exit 1; }\n",
    }
    message, body = await described(hooks)
    assert message.startswith("fix: keep the sign in add\n")
    assert "would rewrite these files, which are delivered as they were tested: `sum.py`" in body
    failure = await described(hooks, commit_style="plain")
    assert failure.kind is FailureClass.PERMISSION and "No type" in failure.reason


def test_a_checkout_gives_its_installed_hooks_and_runs_none(tmp_path):
    repo, elsewhere = tmp_path / "repo", tmp_path / "elsewhere"
    make_repo(repo, {"scripts/my check": "#!/bin/sh\n"})
    git(repo, "config", "format.signOff", "yes")
    git(repo, "commit", "--allow-empty", "-qm", "build(deps): bump", "--author=dependabot[bot] <bot@example.com>")
    token = "ghp_" + "a1B2" * 9
    write_files(repo, {".git/hooks/commit-msg": f"TOKEN={token}\n", ".git/hooks/prepare-commit-msg": "not executable"})
    write_files(elsewhere, {"pre-commit": "true\n"})
    (repo / ".git/hooks/pre-commit").symlink_to("../../scripts/my check")
    for file in (repo / "scripts/my check", repo / ".git/hooks/commit-msg", elsewhere / "pre-commit"):
        file.chmod(0o755)
    with Checkout(repo) as checkout:
        found = checkout.conventions("HEAD")
        assert found.signs_off and len(found.subjects) == 1
        assert found.hooks == {"pre-commit": "exec ./'scripts/my check' \"$@\"\n", "commit-msg": "TOKEN=[redacted]\n"}
        git(repo, "config", "core.hooksPath", str(elsewhere))
        assert checkout.conventions("HEAD").hooks == {"pre-commit": "true\n"}
        assert checkout.conventions("HEAD", lambda path: path.is_relative_to(repo)).hooks == {}
