import shutil
import subprocess

import pytest

from patchtrail_workspace.objects import File
from tests.support.repos import write_files

EXTENSION = "src/app/_fast.cpython-311-x86_64-linux-gnu.so"
SOURCES = {
    ".gitignore": "*.so\n*.mo\n_version.py\n*_pb2.py\n*.egg-info/\n.env\n*local*.py\n*.pem\nbuild/\n",
    **dict.fromkeys(["src/app/__init__.py", "src/app/core.py", "src/app/_fast.c", "src/app/de/app.po"], ""),
}
BUILT = [EXTENSION, "src/app/_version.py", "src/app/api_pb2.py", "src/app/de/app.mo", "src/app.egg-info/PKG-INFO"]
LIST = "grep -Rl made . | cut -c3-"


async def test_ignored_build_products_are_lent_and_nothing_else_that_is_uncommitted(box, project, tmp_path):
    repo, base = await project(SOURCES)
    secrets = [".env", "src/app/settings_local.py", "src/app/key.pem", "src/app.egg-info/requires.txt"]
    old_copies = ["build/lib/app/core.py", "src/app/core.cpython-311-x86_64-linux-gnu.so"]
    write_files(repo, dict.fromkeys([*BUILT, *secrets, *old_copies, "src/app/version.py"], "made"))
    (repo / "src/app/link.so").symlink_to(repo / ".env")
    write_files(tmp_path, {"private/PKG-INFO": "made"})
    (repo / "link.egg-info").symlink_to(tmp_path / "private")
    outcome = await box.run(f"{LIST}; echo changed > src/app/_version.py", base, checkout=repo)
    assert (outcome.exit_status, set(outcome.output.split())) == (0, set(BUILT))
    assert (repo / "src/app/_version.py").read_text() == "made"


@pytest.mark.parametrize("setup", [None, f"echo made > {EXTENSION}"], ids=["checkout", "setup"])
async def test_an_old_build_never_stands_in_for_changed_code(box, project, edit, setup):
    repo, base = await project(SOURCES)
    write_files(repo, {EXTENSION: "made"})

    async def run(changed, script=LIST):
        return await box.run(script, await edit(base, {changed: File(b"new")}), checkout=repo, setup=setup)

    assert (await run("src/app/core.py")).output == f"{EXTENSION}\n"
    replaced = await run("src/app/_fast.py")
    assert (replaced.exit_status, replaced.output) == (0, "")
    stale = await run("src/app/_fast.c", f"test ! -e {EXTENSION} && echo fallback; exit 0")
    assert stale.exit_status == 1 and stale.output.startswith("fallback") and EXTENSION in stale.refused
    rebuilt = await run("src/app/_fast.c", f"cp src/app/_fast.c {EXTENSION}")
    assert (rebuilt.exit_status, rebuilt.refused) == (0, None)


@pytest.mark.toolchain
async def test_downloaded_crates_are_compiled_once_and_the_projects_own_always(
    box, project, edit, tmp_path, monkeypatch
):
    if not shutil.which("cargo"):
        pytest.skip("needs cargo")
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    dependency, _ = await project({"Cargo.toml": package.format("dep"), "src/lib.rs": ""}, "dep")
    manifest = package.format("app") + f'[dependencies]\ndep = {{ git = "{dependency.as_uri()}" }}\n'
    main = 'fn main() {{ println!("{}"); }}\n#[test] fn shows() {{ main() }}\n'
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    # The older snapshot is laid out first, so its files are older than what is built from the newer one.
    repo, older = await project({"Cargo.toml": manifest, "src/main.rs": main.format("older")})
    subprocess.run(["cargo", "fetch", "-q"], cwd=repo, check=True)
    (repo / "Cargo.lock").unlink()
    await box.run("true", older, checkout=repo)
    _, newer = await project({"Cargo.toml": manifest, "src/main.rs": main.format("newer")})
    patched = await edit(newer, {"src/main.rs": File(main.format("patched").encode())})
    for workspace, word in ((newer, "newer"), (older, "older"), (patched, "patched")):
        outcome = await box.run("cargo test -- --nocapture && rm -r target/*", workspace, checkout=repo)
        assert f"{word}\n" in outcome.output and "Compiling dep" not in outcome.output, outcome.output
