"""What a coder may take over from the diagnoser, and what it may add."""

import shutil

import pytest

from patchtrail_contracts.events import Diagnosed
from patchtrail_contracts.stages import Stage
from tests.support.repos import git
from tests.support.scripts import FIX, call, node, patch, plan, reply, script

TEST, DIAGNOSIS = script()["diagnose"][0]["calls"]
EDIT, SUBMIT = patch()[0]["calls"]
CART = "pub fn total(a: i32, b: i32) -> i32 {\n    a - b\n}\n"
INLINE = (
    "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn sums() {\n        assert_eq!(super::total(2, 1), 3);\n    }\n}\n"
)


async def test_a_coder_takes_the_trial_but_loses_no_edit_to_it(demo_run):
    comment = call("edit", path="portal/auth.py", search=FIX, text=f"            # Wait.\n{FIX}")
    code = [reply(call("take_trial"), comment, call("take_trial")), reply(SUBMIT)]
    await demo_run.passes(Stage.PATCH, script(diagnose=[reply(TEST, EDIT, DIAGNOSIS)], code=code))
    assert "would undo" in demo_run.tool_results("code")[2]
    delivered = await demo_run.resources.trees.read(demo_run.run.workspace, "portal/auth.py")
    assert f"# Wait.\n{FIX}" in delivered.content.decode()


async def test_a_coder_may_add_a_test_beside_a_frozen_one_and_change_none(demo_run):
    meddle = call("edit", path=TEST["path"], search="Dashboard for", text="")
    more = call("run", command=f"printf '\\n    def test_more(self):\\n        assert self\\n' >> {TEST['path']}")
    done = await demo_run.fix(script(code=[reply(meddle, more), reply(EDIT, SUBMIT)]))
    assert (done.task.status, done.task.attempt) == ("completed", 1), done.failure
    assert "frozen" in demo_run.tool_results("code")[0]
    delivered = git(demo_run.repo, "show", f"{done.branch}:{TEST['path']}").decode()
    assert "Dashboard for" in delivered and "test_more" in delivered


async def test_a_coder_sees_how_the_changelog_is_kept_and_cannot_type_a_lock_file(demo_run):
    demo_run.commit({"CHANGES.md": "# Next\n\n- Pages load. (Ann)\n", "deps.lock": "a 1\n"})
    demo_run.commit({"CHANGES.md": "# 1.0\n\n- Pages load. (Ann)\n"})
    by_hand = [call("edit", path="deps.lock", search="1", text="2"), call("run", command="sed -i s/1/2/ deps.lock")]
    replies = script(plan=plan(node("portal/auth.py", "deps.lock")), code=[reply(*by_hand), reply(EDIT, SUBMIT)])
    await demo_run.passes(Stage.PATCH, replies)
    assert "-# Next" in demo_run.prompts("code")[0]
    assert "deps.lock" not in demo_run.run.workspace.paths


@pytest.mark.toolchain
@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
async def test_a_test_inside_a_rust_source_file_is_a_reproduction(demo_run):
    git(demo_run.repo, "rm", "-rq", ".")
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    demo_run.commit(
        {"Cargo.toml": manifest, ".gitignore": "target\n", "src/lib.rs": "pub mod cart;\n", "src/cart.rs": CART}
    )
    cause = {"claim": "It subtracts.", "evidence": ["src/cart.rs::total"], "check": "grep -q 'a - b' src/cart.rs"}
    both = call("edit", path="src/cart.rs", search=CART, text=CART.replace("a - b", "a + b") + INLINE)
    found = call("submit", hypotheses=[cause], tests=["sums"], title="Add", files=["src/cart.rs"], risk="low")
    code = [reply(call("edit", search="1), 3", text="1), 1")), reply(call("take_trial"), SUBMIT)]
    done = await demo_run.fix(script(diagnose=[reply(both, found)], code=code))
    assert (done.task.status, done.task.attempt) == ("completed", 1), done.failure
    diagnosis = await demo_run.ledger.load(demo_run.run.result(Diagnosed).diagnosis)
    assert diagnosis.must_pass == ("src/lib.rs::cart::tests::sums",)
    assert "frozen" in demo_run.tool_results("code")[0]
    assert git(demo_run.repo, "show", f"{done.branch}:src/cart.rs").decode() == both["text"]
