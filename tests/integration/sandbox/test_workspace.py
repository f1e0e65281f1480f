import asyncio
import random

import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_sandbox.folders import MOST_COLLECTED
from patchtrail_workspace.objects import File

LIST = (
    "find . -mindepth 1 -name .git -prune -o "
    r"\( -type d -printf '%P/\n' -o -type l -printf '%P -> %l\n' -o -printf '%P %m %s\n' \)"
)


async def test_changes_lie_on_the_snapshot_and_nothing_written_stays(box, project, edit, trees):
    _, base = await project({"edited": "1", "gone/only.py": "", "was_file": "", "was_dir/x": "", "tool": "", "-rf": ""})
    changes = {
        "edited": File(b"22"),
        "gone/only.py": None,
        "was_file": None,
        "was_file/now it's 文件": File(b"333"),
        "was_dir/x": None,
        "was_dir": File(b"edited", "120000"),
        "tool": File(b"", "100755"),
        "-rf": None,
    }
    outcome = await box.run(f"{LIST}; echo junk > edited; echo junk > junk.log", await edit(base, changes))
    assert sorted(outcome.output.splitlines()) == [
        "edited 644 2",
        "tool 755 0",
        "was_dir -> edited",
        "was_file/",
        "was_file/now it's 文件 644 3",
    ]
    assert (await box.run("echo junk >> edited; ls junk.log 2>/dev/null; cat edited", base)).output == "1junk\n"
    assert (await trees.folder(base.tree) / "edited").read_text() == "1"


async def test_any_changes_give_exactly_the_other_tree(box, project, edit):
    def files(dice):
        paths = {"/".join(dice.choices("abc", k=dice.randint(1, 3))) for _ in range(9)}
        return {path: "x" * dice.randint(0, 3) for path in paths if not any(p.startswith(f"{path}/") for p in paths)}

    async def compare(seed):
        dice = random.Random(seed)
        old, new = files(dice), files(dice)
        (_, base), (_, target) = await project(old, f"old{seed}"), await project(new, f"new{seed}")
        edited = await edit(base, dict.fromkeys(old) | {path: File(text.encode()) for path, text in new.items()})
        listings = [(await box.run(f"{LIST} | sort", workspace)).output for workspace in (edited, target)]
        assert listings[0] == listings[1] != ""

    await asyncio.gather(*map(compare, range(3)))


async def test_files_go_in_and_come_back_but_never_through_a_link(box, tmp_path):
    (tmp_path / "secret.xml").write_text("canary")
    script = f"""
        mkdir -p a/b; cp /patchtrail/in/given a/b/report.xml; echo log > /patchtrail/out.xml
        ln -s {tmp_path}/secret.xml link.xml; ln -s {tmp_path} folder; mkfifo pipe.xml
        truncate -s {MOST_COLLECTED + 1} huge.xml; exit 3
    """
    patterns = ("/workspace/**/*.xml", "/workspace/folder/*", "/workspace/README", "/patchtrail/*.xml")
    outcome = await box.run(script, files={"in/given": b"\xff"}, collect=patterns)
    assert (outcome.exit_status, outcome.limit, outcome.refused) == (3, None, None)
    assert outcome.files == {
        "/workspace/a/b/report.xml": b"\xff",
        "/workspace/README": b"Hello\n",
        "/patchtrail/out.xml": b"log\n",
    }


async def test_a_script_may_be_longer_than_one_argument(box):
    assert (await box.run(f"echo {'word ' * 50_000} | wc -w")).output == "50000\n"


@pytest.mark.parametrize("fields", [{"files": {"../x": b""}}, {"files": {"/x": b""}}, {"collect": ("/etc/*",)}])
async def test_paths_outside_the_sandboxs_own_folders_are_refused(box, fields):
    with pytest.raises(BadInput, match="cannot be"):
        await box.run("true", **fields)
