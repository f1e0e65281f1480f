import tomllib

from tests.support.paths import SEARCH_PATH
from tests.support.scripts import script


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
    assert "our-installer: not found" in project.resume(run).json["failure"]["reason"]

    (tool := tmp_path / "tools/bin/our-installer").parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    resumed = project.cli("resume", run, model=project.model, env={"PATH": f"{tool.parent}:{SEARCH_PATH}"})
    assert resumed.status == 0, resumed.stderr
