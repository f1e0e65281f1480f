import pytest

from patchtrail_contracts.artifacts import Diagnosis, Draft, Plan, TaskNode
from patchtrail_contracts.events import Candidate, Diagnosed, Drafted, NodeOrder, Planned, Reopened
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import StageFailure
from patchtrail_services.patcher.handler import HANDLERS
from patchtrail_workspace.objects import File
from tests.support.handler_harness import HandlerHarness
from tests.support.repos import git, make_repo, write_files

FILES = {"a.py": "a = 1\n", "b.py": "b  = 1\n", "dos.txt": "one\r\ntwo\r\n"}


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path, FILES)


async def changes(bench, files, workspace=None):
    wanted = {path: File(text.encode()) for path, text in files.items()}
    return await bench.resources.trees.changes(workspace or (await bench.run()).workspace, wanted)


async def planned(resources, repo, files=("a.py", "test_a.py"), **fields):
    bench, keep = await HandlerHarness(resources).start(repo, **fields), resources.ledger.keep
    diagnosis = Diagnosis((), await changes(bench, {"test_a.py": "assert False\n"}))
    await bench.given(Stage.DIAGNOSE, Diagnosed(keep(diagnosis)))
    await bench.handle(Stage.FREEZE, HANDLERS[Stage.FREEZE])
    plan = Plan("Fix", (TaskNode("n", "", "", files, ("works",), "low"),))
    await bench.given(Stage.PLAN, Planned(keep(plan), (NodeOrder("n", (), "low"),)))
    return bench


async def patched(bench, files, workspace=None):
    draft = Draft("", await changes(bench, files, workspace))
    await bench.given(Stage.CODE, Drafted(bench.resources.ledger.keep(draft)), "n")
    return await bench.handle(Stage.PATCH, HANDLERS[Stage.PATCH], "n")


async def content(bench, path):
    return (await bench.resources.trees.read((await bench.run()).workspace, path)).content


async def test_a_replan_takes_back_the_failed_patches_and_keeps_the_reproduction(resources, repo):
    bench = await planned(resources, repo)
    applied = await patched(bench, {"a.py": "a = 2\n"})
    assert b"-a = 1\n+a = 2\n" in await resources.ledger.read(applied.diff)
    await patched(bench, {"a.py": "a = 3\n"})
    await bench.append(Reopened((Stage.PLAN, Stage.CODE, Stage.PATCH)))
    reverted = await bench.handle(Stage.REVERT, HANDLERS[Stage.REVERT])
    assert b"-a = 3\n+a = 1\n" in await resources.ledger.read(reverted.diff)
    run = await bench.run()
    assert (run.workspace.paths, run.stale_patches) == (("test_a.py",), ())


async def test_a_diagnosis_with_no_test_freezes_nothing(resources, repo):
    bench = await HandlerHarness(resources).start(repo)
    await bench.given(Stage.DIAGNOSE, Diagnosed(resources.ledger.keep(Diagnosis(()))))
    assert (await bench.handle(Stage.FREEZE, HANDLERS[Stage.FREEZE])).changes == ()


async def test_a_draft_against_an_older_file_is_refused(resources, repo):
    bench = await planned(resources, repo)
    older = (await bench.run()).workspace
    await patched(bench, {"a.py": "a = 2\n"})
    with pytest.raises(StageFailure, match="no longer the file"):
        await patched(bench, {"a.py": "a = 3\n"}, older)


@pytest.mark.parametrize(
    ("files", "reason"),
    [({"b.py": "b = 2\n"}, "not among"), ({"test_a.py": "assert True\n"}, "frozen"), ({"a.py": "a = (\n"}, "syntax")],
)
async def test_the_patcher_does_not_take_a_coders_word(resources, repo, files, reason):
    with pytest.raises(StageFailure, match=reason) as failure:
        await patched(await planned(resources, repo), files)
    assert failure.value.kind is FailureClass.IMPLEMENTATION


async def test_only_the_changed_files_come_back_from_the_formatter(resources, repo):
    formatter = "touch cache.log; sed -i 's/  */ /g' b.py"
    odd = "pages/[id] $(x).txt"
    bench = await planned(resources, repo, ("a.py", odd), settings=Settings(format=formatter))
    await patched(bench, {"a.py": "a   =   2\n", odd: "c   d\n"})
    assert (await bench.run()).workspace.paths == ("a.py", odd, "test_a.py")
    assert (await content(bench, "a.py"), await content(bench, odd)) == (b"a = 2\n", b"c d\n")
    assert git(repo, "status", "--porcelain") == b""


@pytest.mark.parametrize("formatter", ["no-such-formatter", "false"])
async def test_a_formatter_that_cannot_work_is_the_environments_failure(resources, repo, formatter):
    with pytest.raises(StageFailure, match="formatter") as failure:
        await planned(resources, repo, settings=Settings(format=formatter))
    assert failure.value.kind is FailureClass.ENVIRONMENT


async def checked(resources, repo, files, **settings):
    write_files(repo, files)
    git(repo, "add", "-A")
    candidate = Candidate(resources.ledger.keep_bytes(git(repo, "diff", "--cached")))
    bench = await HandlerHarness(resources).start(repo, candidate=candidate, settings=Settings(**settings))
    await bench.handle(Stage.PATCH, HANDLERS[Stage.PATCH])
    return bench


async def test_a_patch_may_touch_ci_only_if_a_person_allows_it(resources, repo):
    files = {".github/workflows/ci.yml": "on: push\n", "patchtrail.toml": 'allow = ["protected-paths"]\n'}
    with pytest.raises(StageFailure, match=r"protected.*--allow protected-paths"):
        await checked(resources, repo, files)
    bench = await checked(resources, repo, files, allow=("protected-paths",))
    assert (await bench.run()).workspace.paths == tuple(files)
