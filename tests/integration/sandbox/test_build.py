import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import Command, Environment, Recipe
from patchtrail_sandbox.environments.build import _records_reads
from patchtrail_workspace.objects import File
from tests.support.repos import write_files

SOURCES = {"src/a.txt": "a", "src/b.txt": "b", "tests/one.txt": "test", "generated.txt": "old"}
# Each run of it leaves a mark of its own.
BUILD = "mkdir -p dist && cat src/*.txt | tee generated.txt > dist/all && od -An -N8 -tx8 /dev/urandom > dist/mark"
SHOW = "cat dist/all; echo; cat generated.txt dist/mark"


@pytest.fixture
async def built(box, project, edit):
    _, base = await project(SOURCES)

    async def run(changes, script=SHOW, **fields):
        files = {path: text and File(text.encode()) for path, text in changes.items()}
        return await box.run(script, await edit(base, files), **{"build": BUILD} | fields)

    return run


@pytest.mark.parametrize(
    ("changes", "product"),
    [
        ({"src/a.txt": "x"}, "xb"),
        ({"src/c.txt": "c"}, "abc"),
        ({"src/b.txt": None}, "a"),
        ({"generated.txt": "by hand"}, "ab"),
    ],
)
async def test_each_side_has_the_products_of_its_own_sources(built, changes, product):
    assert (await built({})).output.split()[:2] == ["ab", "ab"]
    assert (await built(changes)).output.split()[:2] == [product, product]


async def test_a_build_is_not_repeated_while_what_it_read_is_unchanged(built, box):
    if not _records_reads(box.cache):
        pytest.skip("This file system does not show which files were read.")
    changes = ({}, {}, {"tests/one.txt": "edited"}, {"tests/two.txt": "new"}, {"tests/one.txt": None})
    assert len({(await built(each)).output for each in changes}) == 1


async def test_products_are_newer_than_the_patch_also_when_the_build_is_reused(built):
    newest = "ls -t src/* tests/* dist/all | head -1; find src -type f -newer tests/one.txt"
    for _ in range(2):
        assert (await built({"src/a.txt": "x"}, newest)).output.split()[:2] == ["dist/all", "src/a.txt"]


async def test_a_hard_link_counts_as_a_read(built):
    for text in ("a", "x"):
        assert (await built({"src/a.txt": text}, "cat out", build="ln src/a.txt out")).output == text


async def test_what_the_setup_built_does_not_outlive_the_build(built):
    setup = "mkdir dist && cp src/* dist"
    outcome = await built({"src/b.txt": None}, "ls dist", setup=setup, build=f"rm -r dist && {setup}")
    assert outcome.output == "a.txt\n"


async def test_a_failed_build_is_the_patchs_fault_only_if_the_base_builds(built):
    outcome = await built({"src/a.txt": "x"}, "echo tests pass", build="grep a src/a.txt")
    assert outcome.exit_status and "build command exited with 1" in outcome.output and "pass" not in outcome.output
    for changes in ({}, {"src/a.txt": "x"}):
        with pytest.raises(BadInput, match="build command exited with 3"):
            await built(changes, build="exit 3")


async def test_a_build_has_no_network(built):
    outcome = await built(
        {}, "cat seen", build="{ env | grep -i _proxy; grep -v lo: /proc/net/dev | grep :; } >seen; :"
    )
    assert (outcome.exit_status, outcome.output) == (0, "")


async def test_installed_dependencies_serve_until_a_patch_changes_them(box, project, edit):
    manifest = '{{"version": "{}", "dependencies": {{"a": "{}"}}}}'
    repo, base = await project({"package.json": manifest.format(1, 1)})
    write_files(repo, {"node_modules/seen": "installed"})
    recipe = Recipe("! grep broken package.json && mkdir node_modules && echo fresh > node_modules/seen")

    async def run(*versions):
        workspace = await edit(base, {"package.json": File(manifest.format(*versions).encode())})
        return await box.run("cat node_modules/seen", workspace, checkout=repo, on_change=recipe)

    assert [(await run(*each)).output.strip() for each in ((1, 1), (2, 1), (1, 2))] == [*["installed"] * 2, "fresh"]
    failed = await run(1, "broken")
    assert failed.exit_status and "setup command exited with 1" in failed.output


async def test_a_command_that_needs_no_build_shares_the_setup_and_misses_no_product(box, project, edit):
    _, base = await project({"setup.py": "", "fast.c": "old"})
    environment = Environment(setup="od -An -N8 -tx8 /dev/urandom > mark; touch fast.so", build="cp fast.c fast.so")
    patched = await edit(base, {"fast.c": File(b"new")})
    built, unbuilt = [
        await box.client.run(Command(patched, each, "cat mark; cat fast.so 2>/dev/null; true"))
        for each in (environment, environment.without_build())
    ]
    assert (unbuilt.exit_status, f"{unbuilt.output}new") == (0, built.output)
