"""Makes tox and nox run their commands on the dependencies that are installed, since tests have no network."""

import json
import os
import subprocess
import sys
import tempfile
from typing import Any


def hook_tox(runner: Any) -> None:
    """Each of tox's environments is new and empty, and sees the packages of the project's Python."""
    # A folder left by an earlier run could hold an old copy of the project.
    os.environ.update(TOX_WORK_DIR=tempfile.mkdtemp(), VIRTUALENV_NO_SEED="1")
    own_path = os.environ.get("PYTHONPATH", "")
    environment = runner.ToxEnv
    variables = environment.environment_variables.fget

    def with_own_path(tox_env: Any) -> Any:
        found = variables(tox_env)
        if own_path not in found.get("PYTHONPATH", ""):
            found["PYTHONPATH"] = os.pathsep.join(filter(None, [found.get("PYTHONPATH"), own_path]))
        return found

    def share_packages(tox_env: Any) -> None:
        ask = "import json, site; print(json.dumps(site.getsitepackages()))"
        folders = json.loads(subprocess.check_output(["python3", "-c", ask]))
        lines = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in folders)
        (tox_env.env_site_package_dir() / "patchtrail.pth").write_text(lines)

    environment.environment_variables = property(with_own_path)
    environment._allow_externals = property(lambda _: ["*"])
    environment._install = lambda *_, **__: None
    runner.RunToxEnv._setup_with_env = share_packages


def hook_tox_provisioning(provision: Any) -> None:
    provision._get_missing = lambda *_: []


def hook_nox(_: Any) -> None:
    # While `python -m nox` looks for its module, the program's name is `-m`.
    if os.path.basename(sys.argv[0]) in ("nox", "-m"):
        end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
        sys.argv[end:end] = ["--force-venv-backend=none", "--no-install", "--no-error-on-external-run"]
