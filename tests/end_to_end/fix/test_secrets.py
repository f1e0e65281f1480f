"""What a user's shell and folder hold reaches the tests only when named, and never the ledger."""

from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.bundle import read_bundle
from tests.support.repos import git, write_files
from tests.support.scripts import script

VALUE, IN_FILE, PASTED = "named-canary", "dotenv-canary", "zq_Xk3mPq9RtV2wYb7nLc4d"


def test_a_named_variable_a_dotenv_file_and_a_pasted_key_are_not_in_the_bundle(project, tmp_path):
    git(project.repo, "tag", "-am", "Release", "v1")
    write_files(project.repo, {".env": f"PASSWORD={IN_FILE}\n"})
    shell = {"DATABASE": VALUE}
    waiting = project.fix(script(), "--in-place", "--env", "DATABASE", "--test", "no-such-runner", env=shell)
    assert waiting.status == 3 and "looks secret: .env" in waiting.stderr
    run = waiting.json["run_id"]

    # The values are gone with the stack, and `resume` supplies them again.
    project.cli("down")
    test = 'echo "got $DATABASE" && [ ${#DATABASE} = 12 ] && git describe && [ ! -e .env ] && python -m unittest'
    done = project.cli("resume", run, "--test", test, "--message", f"Try {PASTED}", model=project.model, env=shell)
    assert done.status == 0, done.stderr

    project.cli("export", run, tmp_path / "run.bundle")
    bundle = read_bundle((tmp_path / "run.bundle").read_bytes())
    git(tmp_path, "init", "-q")
    git(tmp_path, "unpack-objects", stdin=bundle.pack)
    stored = repr((bundle.events, bundle.contents, git(tmp_path, "cat-file", "--batch-all-objects", "--batch")))
    assert "got [redacted]" in stored and "Try [redacted]" in stored
    assert not any(secret in stored for secret in (VALUE, IN_FILE, PASTED))


def test_a_retry_and_a_fork_supply_the_named_variables_after_a_restart(project):
    shell, test = {"DATABASE": VALUE}, "[ ${#DATABASE} = 12 ] && python -m unittest"
    refused = script(code=[{"status": 401, "body": "No such key."}])
    failed = project.fix(refused, "--env", "DATABASE", "--test", test, env=shell)
    assert failed.status == 1, failed.stderr

    with ScriptedModel(script()) as model:
        for command in (["retry"], ["fork", "--at", "code"]):
            project.cli("down")
            done = project.cli(*command, failed.json["run_id"], model=model, env=shell)
            assert done.status == 0, done.stderr
