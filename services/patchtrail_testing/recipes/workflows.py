"""What a project's CI runs on the way to its tests. It is only read for hints."""

import re

import yaml

from patchtrail_testing.project_files import ProjectFiles, strings, table

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_RUNS_TESTS = re.compile(
    r"\b(pytest|unittest|tox|nox|vitest|jest|mocha)\b"
    r"|\b(npm|pnpm|yarn|bun|nr|make|just|pdm|turbo)\b.* (test|coverage)\b"
)
_INSTALLS = re.compile(r"\b(install|sync|add)\b")
_LONGEST = 200_000


def test_jobs(files: ProjectFiles) -> list[str]:
    """The script of each job that runs tests."""
    scripts = []
    for path in sorted(filter(_WORKFLOW.fullmatch, files.paths)):
        jobs = table(read_yaml(files, path), "jobs").values()
        steps = (job["steps"] for job in map(table, jobs) if isinstance(job.get("steps"), list))
        scripts += ["\n".join(run for step in each if isinstance(run := table(step).get("run"), str)) for each in steps]
    for job in map(table, table(read_yaml(files, ".gitlab-ci.yml")).values()):
        scripts.append("\n".join(strings([job.get("before_script"), job.get("script")])))
    scripts = [re.sub(r"\\\n\s*", " ", script) for script in scripts]
    return [script for script in scripts if any(map(_runs_tests, script.splitlines()))]


def read_yaml(files: ProjectFiles, path: str) -> object:
    """Aliases are not followed, because a few of them can stand for gigabytes."""
    text = re.sub(r"(?m)(:|-) +\*[\w-]+ *$", r"\1 {}", files.read(".", path)[:_LONGEST])
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text, yaml.SafeLoader)):
            return None
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError):
        return None


def _runs_tests(line: str) -> bool:
    return bool(_RUNS_TESTS.search(line)) and not _INSTALLS.search(line.rpartition("&&")[2])
