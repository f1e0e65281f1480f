"""Which files a coder may change, and which lines count against the size limit."""

import pytest

from patchtrail_agent.editing.scope import Scope, goes_with_any_change
from patchtrail_agent.editing.scope_limits import lines_besides_renames


@pytest.mark.parametrize(
    "path", ["CHANGELOG.md", "pkg/HISTORY.rst", ".changeset/a.md", "tests/test_a.py", "src/__snapshots__/a.ts.snap"]
)
def test_tests_and_changelogs_go_with_any_change(path):
    assert goes_with_any_change(path)


@pytest.mark.parametrize("path", ["app/history.py", "news/views.py", "pytest.ini", "app/fixtures/load.py", "README.md"])
def test_other_files_need_a_reason(path):
    scope = Scope(lambda _: None, ["a.py"], goes_with_any_change)
    assert scope.refusal(path)
    scope.widen(["app", "**/*.py", "./pytest.ini", "README.md"], "Needed.")
    assert scope.refusal(path) is None
    assert [(each.paths, each.reason) for each in scope.widened(["a.py", path])] == [((path,), "Needed.")]


@pytest.mark.parametrize(
    ("old", "new", "counted"),
    [
        ("x{n} = old({n})", "x{n} = new({n})", 2),
        ("x{n} = old({n})", "x{n} = new({n}, 1)", 1000),
        ("x = a{n}", "x = b{n}", 1000),
        ("x = {n}", "x = 1{n}", 1000),
    ],
)
def test_a_rename_counts_once(old, new, counted):
    diff = "".join(f"@@ -{n} +{n} @@\n-{old.format(n=n)}\n+{new.format(n=n)}\n" for n in range(500))
    assert lines_besides_renames(diff.encode()) == counted
