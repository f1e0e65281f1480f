"""The rules that read a run's record: its plan, its settings and its kind of work."""

import pytest

from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_services.reviewer.handler import review

WORKFLOW = ".github/workflows/docs.yml"


async def blocking(bench):
    reviewed = await bench.handle(Stage.REVIEW, review)
    remarks = (await bench.resources.ledger.load(reviewed.review)).remarks
    rules = sorted({remark.source for remark in remarks if remark.blocking})
    assert bool(rules) == bool(reviewed.failure)
    return " ".join(rules)


@pytest.mark.parametrize(
    ("record", "rules"),
    [
        ({"plan": {"nodes": ()}}, "outside_plan"),
        ({"started": {"settings": Settings(max_changed_lines=1)}}, "size"),
        ({"edits": {"sum.py.orig": "old"}}, "stray_files"),
        ({"edits": {"sitecustomize.py": ""}}, "runner_tampering"),
        ({"edits": {".pre-commit-config.yaml": "repos: []\n"}}, "test_configuration"),
        ({"started": {"settings": Settings(protected=(f"!{WORKFLOW}",))}, "edits": {WORKFLOW: "on: push\n"}}, ""),
        ({"analysis": {"kind": "docs"}}, "code_in_docs_change"),
        (
            {"analysis": {"kind": "docs"}, "edits": {"sum.py": 'def add(a, b):\n "Adds."\n return abs(a) + b\n'}},
            "",
        ),
        ({"edits": {"sum.py": "def add(a, b):\n    return eval(a) + b\n"}}, ""),
    ],
)
async def test_rules_of_a_fix(recorded, record, rules):
    assert await blocking(await recorded(Stage.REVIEW, **record)) == rules


async def test_a_refusal_names_the_place_and_not_the_secret(recorded):
    token = "ghp_" + "a1B2c3" * 6
    bench = await recorded(Stage.REVIEW, edits={"keys.py": f"\nKEY = {token!r}\n"})
    failure = (await bench.handle(Stage.REVIEW, review)).failure
    assert (failure.service, failure.redo, failure.kind) == ("reviewer", Stage.CODE, None)
    assert "keys.py: Line 2" in failure.reason
    assert token not in failure.reason


@pytest.mark.parametrize(
    ("path", "is_allowed"),
    [
        *((path, True) for path in ("README.md", "CHANGES.txt", "pkg/guide.rst", "docs/conf.py", "examples/a.js")),
        *(
            (path, False)
            for path in ("settings.yaml", "tests/a.py", "templates/mail.txt", "app/docs/views.py", "doc/views.py")
        ),
    ],
)
async def test_which_files_are_documentation(recorded, path, is_allowed):
    base = {path: "a = 1\n", "doc/__init__.py": ""}
    bench = await recorded(Stage.REVIEW, analysis={"kind": "docs"}, base=base, edits={path: "a = 2\n"})
    assert await blocking(bench) == ("" if is_allowed else "code_in_docs_change")
