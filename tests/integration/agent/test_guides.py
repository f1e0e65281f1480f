"""Every rule of a project's guides reaches the stages that it governs."""

from patchtrail_contracts.stages import Stage
from tests.support.scripts import call, patch, reply, script

LONG = "".join(f"- Rule number {number} holds everywhere.\n" for number in range(300))


async def test_guides_arrive_whole_and_nested_ones_with_their_files(demo_run):
    demo_run.commit(
        {
            "AGENTS.md": LONG,
            "CLAUDE.md": "@AGENTS.md\nSee @docs/style.md too.\n",
            "docs/style.md": "Prefer short names.\n",
            ".github/CONTRIBUTING.md": "Be kind.\n",
            "portal/AGENTS.md": "The portal logs nothing.\n",
            "tests/AGENTS.md": "Tests never sleep.\n",
            "shop/CLAUDE.md": "The shop counts in cents.\n",
            "shop/prices.py": "",
        }
    )
    submit = patch()[0]["calls"][1]
    work = reply(patch()[0]["calls"][0], call("edit", path="shop/CHANGELOG.md", text="Awaited.\n"), submit)
    await demo_run.passes(Stage.REVIEW, script(code=[work, reply(submit)]))
    for stage in ("analyze", "diagnose", "plan", "code", "review"):
        first = demo_run.prompts(stage)[0]
        assert first.count(LONG.strip()) == 1 and "Prefer short names." in first and "Be kind." in first
        assert first.count("logs nothing") == first.count("never sleep") == (stage != "analyze")
        assert ("counts in cents" in first) == (stage == "review")
    # The coder's first submit waited, because it had not seen the guide of a file that it changed.
    assert demo_run.prompts("code")[1].count("counts in cents") == 1
