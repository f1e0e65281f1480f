"""Pressing Tab in real shells, set up as the docs say."""

import os
import pty
import shutil
import subprocess

import pytest

SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(patchtrail completion bash)"'),
    "zsh": (
        ["-f", "-i"],
        "fpath=(~ $fpath); patchtrail completion zsh > ~/_patchtrail; autoload compinit; compinit -u",
    ),
}
TYPED = {
    "be\t": "bench",
    "fix --in-\t": "fix --in-place",
    "fix my\t": "fix my issue.md",
    "fix --repo po\t": "fix --repo portal",
    "fix --budget 2 my\t": "fix --budget 2 my issue.md",
    "locate poem.txt my\t": "locate poem.txt my issue.md",
    "check poe\t": "check poem.txt",
    "send-back 1a2b hy\t": "send-back 1a2b hypothesis",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_commands_options_choices_and_paths_are_completed(cli, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    options, set_up = SHELLS[shell]
    (tmp_path / "portal").mkdir()
    for name in ("my issue.md", "poem.txt"):
        (tmp_path / name).touch()
    lines = [set_up, 'patchtrail() { echo "$*" >> ran; }', *(f"patchtrail {keys}" for keys in TYPED), "exit"]
    keyboard, terminal = pty.openpty()
    variables = cli.env | {"HOME": str(tmp_path), "TERM": "xterm"}
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([shell, *options], cwd=tmp_path, env=variables, start_new_session=True, **streams) as process:
        try:
            os.write(keyboard, "".join(f"{line}\n" for line in lines).encode())
            process.wait(120)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert [line.rstrip("/") for line in (tmp_path / "ran").read_text().splitlines()] == list(TYPED.values())
