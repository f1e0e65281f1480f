import pytest

from patchtrail_agent.editing.protected_paths import protecting_glob


@pytest.mark.parametrize(
    ("glob", "covered", "free"),
    [
        ("vendor/", "web/Vendor/lib/a.js", "vendors/a.js"),
        ("vendor/", "vendor", "my-vendor"),
        ("*.lock", "web/deep/yarn.lock", "yarn.locks"),
        ("docs/*.md", "docs/api/index.md", "web/docs/index.md"),
        ("/build", "build/a.o", "web/build/a.o"),
        ("a/**/b", "a/b/c.py", "a/c.py"),
        ("#notes", "#notes", "notes"),
        ("back\\", "back\\", "back"),
    ],
)
def test_a_glob_covers_its_paths_and_no_others(glob, covered, free):
    assert (protecting_glob(covered, [glob]), protecting_glob(free, [glob])) == (glob, None)


def test_the_last_glob_that_matches_decides():
    workflow = ".github/workflows/docs.yml"
    assert protecting_glob(workflow, [f"!{workflow}"]) is None
    assert protecting_glob(workflow, [f"!{workflow}", "*.yml"]) == "*.yml"
    assert protecting_glob(".github/workflows/ci.yml", [f"!{workflow}"]) == ".github/workflows"


@pytest.mark.parametrize("glob", ["", "!", "/", "!/", "[z-a]", "![z-a]"])
def test_a_glob_that_names_nothing_changes_nothing(glob):
    assert (protecting_glob("a/b.py", [glob]), protecting_glob("Jenkinsfile", [glob])) == (None, "Jenkinsfile")
