import asyncio
import json
import shutil
import sys
import venv
from pathlib import Path

import pytest

from patchtrail_workspace.objects import File
from tests.support.repos import git, store_head, write_files

PYTHON = f"{Path(sys.base_prefix, 'bin')}:/usr/bin"
PROJECT = {"pyproject.toml": '[project]\nname = "my-app"\n', "src/app/__init__.py": "STATE = 'old'\n"}
PATCH = {"src/app/__init__.py": File(b"STATE = 'new'\n")}


def make_environment(folder):
    """Returns its site-packages. Its `report` script, like an installed one, names the interpreter's full path."""
    venv.create(folder, symlinks=True)
    write_files(folder, {"bin/report": f"#!{folder}/bin/python\nimport app\nprint(app.STATE)\n"})
    (folder / "bin/report").chmod(0o755)
    return next(folder.glob("lib/python*/site-packages"))


def editable(source):
    origin = json.dumps({"url": source.as_uri(), "dir_info": {"editable": True}})
    return {"__editable__.my_app.pth": f"{source}/src\n", "my_app-1.dist-info/direct_url.json": origin}


def egg_link(source):
    return {"easy-install.pth": f"{source}/src\n", "my-app.egg-link": f"{source}/src\n../"}


def copied(source):
    return {"app/__init__.py": "STATE = 'old'\n", "my_app-1.dist-info/METADATA": ""}


@pytest.mark.parametrize(
    ("install", "source", "home"),
    [
        (editable, "repo", "repo/.venv"),
        (editable, "other", "repo/venv"),
        (editable, "other", "other/.venv"),
        (egg_link, "other", "elsewhere"),
        (copied, "repo", "repo/.venv"),
    ],
)
async def test_the_patched_code_is_imported_however_it_is_installed(
    box, project, edit, tmp_path, install, source, home
):
    repo, base = await project(PROJECT)
    write_files(tmp_path / "other", {**PROJECT, ".env": "canary"})
    write_files(make_environment(tmp_path / home), install(tmp_path / source))
    path = PYTHON if home.startswith("repo") else f"{tmp_path / home}/bin:{PYTHON}"
    script = f"report; cat {tmp_path}/other/.env 2>/dev/null"
    assert (await box.run(script, await edit(base, PATCH), checkout=repo, path=path)).output == "new\n"


async def test_dependencies_come_first_on_the_path_and_cannot_be_changed(box, project):
    repo, base = await project({"package.json": "{}", "web/package.json": "{}"})
    make_environment(repo / ".venv")
    write_files(repo, {"node_modules/.bin/uname": "#!/bin/sh\necho lent", "web/node_modules/left/index.js": "nested\n"})
    (repo / "node_modules/.bin/uname").chmod(0o755)
    script = "uname; command -v python; cat web/node_modules/left/*; rm -rf node_modules/.bin; touch .venv/new"
    outcome = await box.run(script, base, checkout=repo)
    assert outcome.output.startswith("lent\n/workspace/.venv/bin/python\nnested\n")
    assert outcome.refused.startswith("a write to ")
    assert (repo / "node_modules/.bin/uname").exists() and not (repo / ".venv/new").exists()


async def test_a_committed_link_borrows_nothing_from_the_host(box, project, trees, tmp_path):
    repo, _ = await project({"README": ""})
    write_files(tmp_path, {"private/key": "canary", "private/pyvenv.cfg": ""})
    for name in ("node_modules", ".venv", "bin"):
        (repo / name).symlink_to(tmp_path / "private")
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "Link")
    script, base = "cat node_modules/key .venv/key bin/key", await store_head(trees, repo)
    outcome = await box.run(script, base, checkout=repo, path=f"{repo}/bin")
    assert outcome.output.count("No such file") == 3


async def test_a_fixture_project_does_not_shadow_the_dependency_of_its_name(box, project):
    repo, base = await project({f"tests/fixture/{path}": text.replace("old", "fake") for path, text in PROJECT.items()})
    write_files(make_environment(repo / ".venv"), copied(repo))
    assert (await box.run("report", base, checkout=repo, path=PYTHON)).output == "old\n"


async def test_tools_in_a_home_are_lent_without_its_credentials(box, project, tmp_path, monkeypatch):
    home = tmp_path / "home"
    needed = [
        *(".cargo/bin/rustup", ".rustup/toolchains/stable/lib", ".pyenv/shims/python", ".pyenv/libexec/pyenv"),
        *(".pyenv/versions/3/lib", ".nvm/v22/bin/node", ".nvm/v22/include/node/node.h", ".nvm/v22/lib/npm"),
        *(".local/share/uv/python/3/bin/python", ".local/share/uv/python/3/lib/python3/os.py"),
        *("conda/bin/conda", "conda/conda-meta/history", "sdk/go/bin/go", "sdk/go/pkg/tool/vet", "sdk/go/src/fmt"),
        *(".sdkman/java/21/bin/java", ".sdkman/java/21/lib/modules"),
    ]
    packages = [".cargo/registry/crate", ".m2/repository/jar", "go/pkg/mod/module"]
    private = [
        *(".cargo/credentials.toml", ".m2/settings.xml", ".ssh/id", ".nvm/v22/etc/npmrc", "conda/.condarc"),
        *(".local/share/uv/credentials/store", "Documents/notes", ".netrc"),
    ]
    write_files(home, {path: f"{path}\n" for path in needed + packages + private})
    (home / ".local/bin").mkdir()
    (home / ".local/bin/python").symlink_to(home / ".local/share/uv/python/3/bin/python")
    (home / ".sdkman/java/current").symlink_to("21")
    monkeypatch.setenv("HOME", str(home))
    for variable in ("CARGO_HOME", "RUSTUP_HOME", "GOPATH"):
        monkeypatch.delenv(variable, raising=False)
    folders = [".cargo/bin", ".pyenv/shims", ".nvm/v22/bin", ".local/bin", "conda/bin", "sdk/go/bin", "Documents", ""]
    path = ":".join(str(home / folder) for folder in [*folders, ".sdkman/java/current/bin"])
    _, base = await project({"Cargo.toml": "", "pom.xml": "", "go.mod": ""})
    outcome = await box.run(f"find {home} ~ $RUSTUP_HOME -type f -exec cat {{}} +", base, path=path)
    assert set(outcome.output.split()) == {*needed, *packages}


@pytest.mark.parametrize("command", ["python3 -c 'import ssl, sqlite3'", "node -e 0", "cargo -V", "git --version"])
async def test_the_runners_own_tools_work(box, command):
    if not shutil.which(command.split()[0]):
        pytest.skip("It is not installed.")
    outcome = await box.run(command)
    assert outcome.exit_status == 0, outcome.output


async def test_byte_code_is_kept_for_a_snapshot_and_is_never_stale_or_poisoned(serve, project, edit):
    modules = {f"app/m{number}.py": "STATE = 'old'\n" for number in range(60)}
    _, base = await project({**modules, "gone/m.py": "", "warns.py": "1 is 1\n"})
    _, later = await project({**modules, "app/m1.py": "STATE = 'two'\n"}, "later")
    show = "python3 -v -c 'from app.m1 import STATE; print(STATE)' 2>&1 | grep -E '^(old|new|two)|code object.*m1'"
    async with serve() as box, asyncio.timeout(120):
        for count, (workspace, state) in enumerate([(base, "old"), (later, "two")], 1):
            await box.run("true", workspace, path=PYTHON)
            while len(list(box.cache.glob("bytecode/[!.]*"))) < count:
                await asyncio.sleep(0.05)
            poison = "for file in app/__pycache__/*; do echo junk > $file; done"
            assert (await box.run(poison, workspace, path=PYTHON)).exit_status == 0
            assert (await box.run(show, workspace, path=PYTHON)).output.endswith(f".pyc'\n{state}\n")
        links = [sorted(file.stat().st_nlink for file in box.cache.glob(f"bytecode/*/**/m{n}.*.pyc")) for n in (1, 2)]
        assert links == [[1, 1], [2, 2]], "only the module that changed takes room twice"
        edited = await edit(base, {"app/m1.py": File(b"STATE = 'new'\n"), "gone/m.py": None})
        outcome = await box.run(f"test ! -e gone && test ! -e __pycache__ && {show}", edited, path=PYTHON)
        assert outcome.output.endswith("m1.py\nnew\n")


async def test_a_new_snapshot_borrows_byte_code_only_where_no_folder_would_be_left_over(serve, project):
    modules = {f"app/m{number}.py": "STATE = 'old'\n" for number in range(60)}
    _, base = await project({**modules, "gone/m.py": ""})
    _, alike = await project({**modules, "gone/m.py": "", "app/m1.py": "STATE = 'new'\n"}, "alike")
    _, smaller = await project(modules, "smaller")
    show = "ls app/__pycache__/m1.*.pyc && python3 -c 'from app.m1 import STATE; print(STATE)'"
    async with serve() as box, asyncio.timeout(120):
        await box.run("true", base, path=PYTHON)
        while not list(box.cache.glob("bytecode/[!.]*")):
            await asyncio.sleep(0.05)
        assert (await box.run(show, alike, path=PYTHON)).output.endswith(".pyc\nnew\n")
        assert (await box.run("test ! -e gone", smaller, path=PYTHON)).exit_status == 0
