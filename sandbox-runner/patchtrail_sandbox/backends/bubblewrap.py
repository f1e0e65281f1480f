"""Commands in bubblewrap, on an overlay of the shared checkout."""

import glob
import os
import subprocess
import time
from pathlib import Path

from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Command, Outcome

SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/hosts",
    "/etc/passwd",
)
TOOLCHAINS = (".pyenv", ".rustup", ".cargo/bin")


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, program: Path) -> None:
        self._program = program

    def run(self, command: Command, base: Path, folder: Path, deleted: list[str]) -> Outcome:
        path = command.environment.search_path or os.environ["PATH"]
        options = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"]
        options += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/tmp/home"]
        for shown in (*SYSTEM, *(str(Path.home() / name) for name in TOOLCHAINS)):
            options += ["--ro-bind-try", shown, shown]
        options += ["--overlay-src", str(base), "--overlay", f"{folder}{WORKSPACE}", f"{folder}/work", WORKSPACE]
        options += ["--bind", f"{folder}{SCRATCH}", SCRATCH, "--chdir", WORKSPACE]
        if command.environment.checkout and (venv := Path(command.environment.checkout, ".venv")).is_dir():
            options += ["--ro-bind", str(venv), str(venv)]
            path = f"{venv}/bin:{path}"
        for name, value in {"PATH": path, "HOME": "/tmp/home", "LANG": "C.UTF-8"}.items():
            options += ["--setenv", name, value]
        start = 'script=$1; shift; rm -f -- "$@"; exec sh -c "$script"'
        started = time.monotonic()
        try:
            done = subprocess.run(
                [self._program, *options, "sh", "-c", start, "sh", command.script, *deleted],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=command.timeout_s,
            )
        except subprocess.TimeoutExpired as late:
            return Outcome(137, (late.output or b"").decode(errors="replace"), command.timeout_s, limit="time")
        found = [Path(name) for pattern in command.collect for name in glob.glob(f"{folder}{pattern}", recursive=True)]
        files = {f"/{f.relative_to(folder)}": f.read_bytes() for f in found if f.is_file() and f.resolve() == f}
        return Outcome(done.returncode, done.stdout.decode(errors="replace"), time.monotonic() - started, files)
