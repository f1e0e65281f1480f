"""A finished patch, tried again on a base that moved while the run worked."""

import pytest

from patchtrail_contracts.events import Described
from patchtrail_contracts.settings import Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import PullRequest
from patchtrail_runtime.job import StageFailure
from patchtrail_services.publisher.moved_base import retest_on_moved_base
from tests.support.calc_project import PYTEST
from tests.support.repos import git, store_head, write_files

BASE = {
    "calc.py": "from signs import SIGN\n",
    "signs.py": "SIGN = -1\n",
    "tests/test_old.py": "import calc\n\n\ndef test_loads():\n    assert calc\n",
}
FEATURE = {"calc.py": BASE["calc.py"] + "\n\ndef negate(a):\n    return SIGN * a\n"}
NEW_TEST = {"tests/test_new.py": "from calc import negate\n\n\ndef test_negate():\n    assert negate(2) == -2\n"}


async def tried_after(subject, pushed):
    ledger, trees = subject.ledger, subject.resources.trees
    workspace = (await subject.bench.run()).workspace
    diff, text = ledger.keep_bytes(await trees.diff(workspace.base, workspace)), ledger.keep(PullRequest("", ""))
    await subject.bench.given(Stage.DESCRIBE, Described(text, text, "", diff))
    write_files(subject.repo, pushed)
    git(subject.repo, "add", "-A")
    git(subject.repo, "commit", "-qm", "Move on")
    commit = git(subject.repo, "rev-parse", "HEAD").decode().strip()
    moved = Snapshot(commit, (await store_head(trees, subject.repo)).tree, "main")
    return await retest_on_moved_base(await subject.job(Stage.PUBLISH), moved)


async def test_a_feature_whose_test_could_not_be_imported_on_the_base_is_judged_by_the_tests_in_it(project):
    subject = await project(BASE).start(kind="feature", issue="Add negate to calc", test=PYTEST)
    await subject.freeze(NEW_TEST)
    assert "tests/test_new.py" in (await subject.judge(FEATURE)).report.fixed
    assert "moved to" in await tried_after(subject, {"NOTES.md": "Moved.\n"})
    with pytest.raises(StageFailure, match="test_negate"):
        await tried_after(subject, {"signs.py": "SIGN = 1\n"})


async def test_documentation_needs_no_passing_test_on_a_moved_base_either(project):
    files = {"README.md": "Helo\n", "tests/test_off.py": "def test_off():\n    assert False\n"}
    subject = await project(files).start(kind="docs", test=PYTEST)
    assert not (await subject.judge({"README.md": "Hello\n"})).failure
    assert "moved to" in await tried_after(subject, {"NOTES.md": "Moved.\n"})
