"""Tests that flood their output, print bytes that are no text, and leave a child behind, under each kind of runner."""

import pytest

from tests.support.calc_project import suite
from tests.support.runner_projects import QUICK, SLOW, require

# More than a sandbox brings back.
FLOOD = r"printf '\377'; yes $(printf %0999d 0) | head -c 70000000; echo"
# Go and Node themselves wait for a child that holds a test's output, so they get the flood alone.
NOISE = f"sleep 600 & {FLOOD}"
PYTHON = {"tests/test_noise.py": suite("import os", test_noise=f"os.system({NOISE!r}); self.fail()")}
# Go's report spells each of these bytes with six.
GO_FLOOD = FLOOD.replace("70000000", r"12000000 | tr 0 '\001'")
GO = f"""package calc

import ("os"; "os/exec"; "testing")

func TestNoise(t *testing.T) {{
	command := exec.Command("sh", "-c", `{GO_FLOOD}`)
	command.Stdout = os.Stdout
	command.Run()
	t.Fail()
}}
"""
RUST = (
    f'#[test]\nfn noise() {{ std::process::Command::new("sh").args(["-c", r"{NOISE}"]).status().unwrap(); panic!() }}'
)
NODE = f"""require("node:test")("noise", () => {{
  require("child_process").execSync(String.raw`{FLOOD}`, {{ stdio: "inherit" }});
  throw new Error();
}});"""
CASES = [
    pytest.param(QUICK["unittest-discover"], PYTHON, id="unittest"),
    pytest.param(QUICK["pytest"], PYTHON, id="pytest"),
    pytest.param(SLOW["node"], {"test/noise.test.js": NODE}, id="node", marks=pytest.mark.toolchain),
    pytest.param(SLOW["go"], {"calc/a_test.go": GO}, id="go", marks=pytest.mark.toolchain),
    pytest.param(SLOW["cargo"], {"tests/noise.rs": RUST}, id="cargo", marks=pytest.mark.toolchain),
]


@pytest.mark.parametrize(("sample", "noisy"), CASES)
async def test_a_flood_and_a_stray_child_lose_no_result(project, sample, noisy):
    require(sample)
    subject = await project(sample.files).start(test=sample.test, test_timeout_s=100)
    run = await subject.run(files=noisy)
    assert run.limit is None
    assert {case.id == sample.existing_id: case.status for case in run.cases} == {True: "passed", False: "failed"}
    assert len(await subject.ledger.read(run.log)) < 3 * 2**20
