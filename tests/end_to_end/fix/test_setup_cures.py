import tomllib

from patchtrail import demo
from tests.support.paths import SEARCH_PATH
from tests.support.repos import git, write_files
from tests.support.scripts import call, reply, script


def test_init_adds_only_commands_that_worked_and_keeps_the_files_own_bytes(project):
    file, own = project.repo / "patchtrail.toml", b"\xef\xbb\xbf# Ours\r\nbudget_usd = 2"
    file.write_bytes(own)
    failed = project.cli("init", "--repo", project.repo, "--json", "--build", "exit 9")
    assert (failed.status, failed.json["failure"]["class"], file.read_bytes()) == (1, "environment", own)
    assert "patchtrail init --build" in failed.json["failure"]["reason"]

    build = 'echo "é" > made'
    done = project.cli("init", "--repo", project.repo, "--build", build)
    assert done.status == 0 and f"Build: {build}" in done.stderr
    assert file.read_bytes().startswith(own + b"\r\n")
    assert tomllib.loads(file.read_text("utf-8-sig")) == {
        "budget_usd": 2,
        "test": "python3 -m unittest",
        "build": build,
    }


def test_resume_takes_a_corrected_setup_and_path(project, tmp_path):
    asked = project.fix(script(), env={"PATCHTRAIL_SETUP": "echo wrong; exit 1"})
    run = asked.json["run_id"]
    assert asked.status == 3 and f"patchtrail resume {run} --setup" in asked.json["failure"]["reason"]

    (project.repo / "patchtrail.toml").write_text('setup = "our-installer"\n')
    assert "our-installer: not found. Put the missing program on PATH." in project.resume(run).json["failure"]["reason"]

    (tool := tmp_path / "tools/bin/our-installer").parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    resumed = project.cli("resume", run, model=project.model, env={"PATH": f"{tool.parent}:{SEARCH_PATH}"})
    assert resumed.status == 0, resumed.stderr


def test_where_detection_fails_a_model_works_out_commands_that_are_then_remembered(project):
    write_files(project.repo, {"go.mod": "module a\nrequire not a module line\n", "tools/go.sh": "touch ~/installed"})
    git(project.repo, "add", ".")
    git(project.repo, "commit", "-m", "Add a tool")
    replies = [
        call("run", command="cat tools/go.sh"),
        call("submit_commands", setup="exit 4"),
        call("submit_commands", setup="sh tools/go.sh", test="python3 -m unittest tests.test_pages"),
        call("submit_commands", setup="sh tools/go.sh", test="python3 -m unittest"),
    ]
    done = project.fix(script(classify=list(map(reply, replies))))
    assert done.status == 0, done.stderr
    asked = [request for request in project.model.requests if request.stage == "classify"]
    results = [message["content"] for message in asked[-1].body["messages"] if message["role"] == "tool"]
    assert ["touch ~/installed" in results[0], "exited with 4" in results[1], "names tests" in results[2]] == [True] * 3
    assert demo.ISSUE.read_text().splitlines()[0].strip("# ") not in str(asked[-1].body)

    again = project.cli("init", "--repo", project.repo, "--json")
    assert again.json["commands"] == {"test": "python3 -m unittest", "setup": "sh tools/go.sh"}
    assert "go mod" not in again.stderr


def test_a_toolchain_that_is_too_old_is_named_above_its_stack_trace(project):
    frames = "for n in $(seq 80); do echo '    at load (node:internal/modules/loader:1:1)'; done"
    setup = f"echo warn: This needs, or requires at least Node.js v$((21 + 1)); {frames}; exit 1"
    reason = project.fix(script(), env={"PATCHTRAIL_SETUP": setup}).json["failure"]["reason"]
    assert "at least Node.js v22. Put a version that fits on PATH." in reason
