"""One issue through mini-swe-agent, with its own SWE-bench prompt. Run by that agent's Python, for `repair.py`.

    python repair_mini.py CHECKOUT ISSUE PATCH

Its prompt expects a container with the project at /testbed, so commands run in bubblewrap on a copy mounted there.
"""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import builtin_config_dir, get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel


class Testbed(LocalEnvironment):
    def __init__(self, checkout: Path, scratch: Path, **config) -> None:
        super().__init__(**config)
        venv = checkout / ".venv"
        shutil.copytree(checkout, scratch / "testbed", symlinks=True, ignore=shutil.ignore_patterns(".venv"))
        (scratch / "tmp").mkdir()
        interpreter = (venv / "bin/python").resolve().parents[1]
        self.wrapper = ["bwrap", "--unshare-all", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--clearenv"]
        self.wrapper += ["--bind", scratch / "tmp", "/tmp", "--bind", scratch / "testbed", "/testbed"]
        for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc", interpreter, venv):
            self.wrapper += ["--ro-bind-try", folder, folder]
        # SWE-bench's images have the project installed in place.
        found = {"PATH": f"{venv}/bin:/usr/bin:/bin", "PYTHONPATH": "/testbed/src:/testbed", "HOME": "/tmp"}
        for name, value in (self.config.env | found).items():
            self.wrapper += ["--setenv", name, value]

    def execute(self, action, cwd="", *, timeout=None):
        words = [*map(str, self.wrapper), "--chdir", "/testbed", "bash", "-c", action["command"]]
        return super().execute({"command": shlex.join(words)}, timeout=timeout)


def main(checkout: Path, issue: Path, patch: Path) -> None:
    config = get_config_from_spec(builtin_config_dir / "benchmarks/swebench.yaml")
    config["model"] |= {"model_name": f"openai/{os.environ['PATCHTRAIL_MODEL']}", "cost_tracking": "ignore_errors"}
    config["model"]["model_kwargs"]["timeout"] = 1800
    given = config["environment"]
    with tempfile.TemporaryDirectory() as scratch:
        testbed = Testbed(checkout, Path(scratch), env=given["env"], timeout=given["timeout"])
        result = DefaultAgent(LitellmModel(**config["model"]), testbed, **config["agent"]).run(issue.read_text())
    if result.get("submission"):
        patch.write_text(result["submission"])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
