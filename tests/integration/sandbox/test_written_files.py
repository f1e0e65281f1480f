"""A tracked command tells what it changed in the workspace and in /tmp."""

from patchtrail_contracts.sandbox import FileContent, Tracking
from patchtrail_contracts.workspace import EXECUTABLE, SYMLINK
from patchtrail_workspace.objects import File

FILES = {name: f"{name}\n" for name in ("a", "b", "same", "tool", "gone", "dir/inner", "drafted", "undone")}


async def test_every_kind_of_change_is_reported_and_nothing_else(box, project, edit):
    _, base = await project(FILES | {".gitignore": "build/\n"})
    drafts = {"drafted": File(b"new\n"), "undone": File(b"new\n"), "added": File(b"1"), "dropped": File(b"2")}
    script = """
        mv a swap; mv b a; mv swap b; touch same; chmod +x tool; rm gone dropped; mv dir moved; ln -s /etc/passwd link
        echo undone > undone; mkdir build noise; echo > build/out; echo > noise/out; mkfifo pipe
        cat /tmp/old > /tmp/copy; rm /tmp/stale
    """
    temporary = {"old": FileContent(b"kept"), "stale": FileContent(b"")}
    outcome = await box.run(script, await edit(base, drafts), tracking=Tracking(temporary, "^noise/"))
    assert {path.removeprefix("/workspace/"): file for path, file in outcome.written.items()} == {
        "a": FileContent(b"b\n"),
        "b": FileContent(b"a\n"),
        "tool": FileContent(b"tool\n", EXECUTABLE),
        "gone": None,
        "dropped": None,
        "dir/inner": None,
        "moved/inner": FileContent(b"dir/inner\n"),
        "link": FileContent(b"/etc/passwd", SYMLINK),
        "undone": FileContent(b"undone\n"),
        "/tmp/copy": FileContent(b"kept"),
        "/tmp/stale": None,
    }


async def test_a_file_that_is_too_large_is_named_and_crowds_out_no_other(box):
    outcome = await box.run("head -c 9000000 /dev/zero > /tmp/large; echo > /tmp/small", tracking=Tracking())
    assert (list(outcome.written), outcome.too_large) == (["/tmp/small"], ("/tmp/large",))
