"""Runs the real `patchtrail` command against a local stack of its own."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

from tests.support.paths import SEARCH_PATH

KEY = "model-key-0123456789"

#: A developer's own models and keys must not reach a test.
NOT_INHERITED = ("PATCHTRAIL_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AZURE_", "OPENROUTER_", "AWS_")


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Cli:
    def __init__(self, home):
        self.home = home
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.env = inherited | {"PATCHTRAIL_HOME": str(home), "PATH": SEARCH_PATH}

    def __call__(self, *words, stdin="", **options):
        """Run a command to its end. `model` is a ScriptedModel; `env` adds variables."""
        return self.finish(self.spawn(*words, **options), stdin)

    def spawn(self, *words, model=None, env=None, cwd=None):
        chosen = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": KEY, "PATCHTRAIL_MODEL": "scripted"} if model else {}
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "patchtrail", *map(str, words)],
            env=self.env | chosen | (env or {}),
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    @staticmethod
    def finish(process, stdin=""):
        try:
            stdout, stderr = process.communicate(stdin, timeout=240)
        finally:
            process.kill()
        return Finished(process.returncode, stdout, stderr)
