import asyncio
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from patchtrail.local.servers.programs import find_postgres
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import WORKSPACE, Command, Environment
from patchtrail_sandbox.directory_cache import KEPT, RECENT_S, DirectoryCache
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.plan import Mount, Plan, View
from patchtrail_workspace.folders import GRACE_S, holding, move_if_idle
from patchtrail_workspace.objects import File

PYTHON = f"{Path(sys.base_prefix, 'bin')}:/usr/bin"
FETCH = """python3 -c 'import os, urllib.request as web
print(web.build_opener(web.ProxyHandler({})).open(os.environ["PIP_INDEX_URL"]).read().decode())'"""


@pytest.fixture
def downloads(monkeypatch):
    """The requests that a package index gets."""
    requests = []

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\nVERSION = {len(requests)}".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://user:canary@127.0.0.1:{server.server_port}/")
        yield requests
        server.shutdown()


async def test_an_environment_is_built_once_for_each_state_of_the_lock_files(box, project, edit, downloads):
    setup = f"python3 -m venv --without-pip .venv && {FETCH} > $(echo .venv/lib/*/site-packages)/dependency.py"
    _, first = await project({"uv.lock": "1", "first.py": ""})
    _, same_lock = await project({"uv.lock": "1", "second.py": ""}, "second")
    _, new_lock = await project({"uv.lock": "2"}, "third")

    async def run(workspace):
        script = "ls; python -c 'import dependency; print(dependency.VERSION)'"
        return (await box.run(script, workspace, setup=setup, path=PYTHON)).output.split()

    patched = await edit(first, {"first.py": File(b"patched")})
    assert await asyncio.gather(run(first), run(patched)) == [["first.py", "uv.lock", "1"]] * 2
    assert await run(same_lock) == ["second.py", "uv.lock", "1"]
    assert await run(new_lock) == ["uv.lock", "2"]
    fetch_again = f"PIP_INDEX_URL={os.environ['PIP_INDEX_URL'].replace('user:canary@', '')} {FETCH}"
    assert "Connection refused" in (await box.run(fetch_again, first, setup=setup, path=PYTHON)).output
    assert await run(await edit(first, {"uv.lock": File(b"patched")})) == ["first.py", "uv.lock", "3"]
    assert len(downloads) == 3


async def test_setup_gets_no_secret_and_cannot_borrow_the_hosts_files(box, downloads, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_TOKEN", "canary")
    (tmp_path / "key").write_text("canary")
    setup = f"env > ~/seen; cat {tmp_path}/key >> ~/seen; ln -s {tmp_path} node_modules"
    outcome = await box.run("cat ~/seen node_modules/key", setup=setup)
    assert "PIP_INDEX_URL=http://127.0.0.1" in outcome.output
    assert "canary" not in outcome.output


async def test_the_variables_of_setup_do_not_come_back(serve, monkeypatch):
    monkeypatch.setenv("REGISTRY_LOGIN", "canary-42")
    async with serve(setup_variables=("REGISTRY_LOGIN",)) as box:
        online = await box.run("echo $REGISTRY_LOGIN | tee lock", online=True, collect=(f"{WORKSPACE}/lock",))
        assert (online.output, list(online.files.values())) == ("[redacted]\n", [b"[redacted]\n"])
        keep = "echo $REGISTRY_LOGIN > ~/login"
        assert (await box.run("cat ~/login", setup=keep)).output == "[redacted]\n"
        for steps in ({"setup": f"{keep}; cat ~/login; false"}, {"setup": keep, "build": "cat ~/login; false"}):
            with pytest.raises(BadInput, match=r"\n\[redacted\]$"):
                await box.run("true", **steps)


async def test_a_strangers_code_gets_none_of_the_operators_variables(serve, monkeypatch):
    monkeypatch.setenv("LOGIN", "canary-42")
    async with serve(variables=("LOGIN",), setup_variables=("LOGIN",)) as box:
        environment = Environment(setup="echo ${#LOGIN} > ~/length")
        for is_untrusted, lengths in ((False, "9 9\n"), (True, "0 0\n")):
            command = Command(
                box.workspace, environment.replace(is_untrusted=is_untrusted), "echo ${#LOGIN} $(cat ~/length)"
            )
            assert (await box.client.run(command)).output == lengths


async def test_setup_trusts_the_hosts_certificates_and_leaves_room_for_test_caches(box, project, monkeypatch, tmp_path):
    (tmp_path / "company.pem").write_text("certificate")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", f"{tmp_path}/company.pem")
    _, base = await project({"web/package.json": "{}"})
    setup = "mkdir web/node_modules && cp $NODE_EXTRA_CA_CERTS web/node_modules/seen"
    script = "cd web/node_modules && mkdir -p .vite-temp && touch .vite-temp/config && cat seen"
    assert (await box.run(script, base, setup=setup)).output == "certificate"


async def test_a_failed_setup_shows_the_end_of_its_log_and_is_not_kept(box):
    before = set(box.cache.glob("environments/*"))
    with pytest.raises(BadInput, match=r"(?s)exited with 7.*没有 such package$"):
        await box.run("true", setup="yes 错误 | head -50000; echo 没有 such package; exit 7")
    assert set(box.cache.glob("environments/*")) == before


async def test_setup_is_held_to_the_limits(serve):
    async with serve(disk_mb=4) as box:
        with pytest.raises(BadInput, match="limit on disk"):
            await box.run("true", setup="head -c 8M /dev/zero > ~/big; sleep 20")


async def test_a_database_that_setup_prepares_starts_fresh_for_each_command(box):
    if not (postgres := find_postgres()):
        pytest.skip("Postgres is not installed.")
    setup = """initdb --no-sync ~/db && echo 'pg_ctl -sw -D ~/db -o "-F -k /tmp" -l /tmp/log start' > ~/.profile"""
    script = "psql -h localhost postgres -qAt -c 'create table t as select 42' -c 'table t'"
    for _ in range(2):
        assert (await box.run(script, setup=setup, path=str(postgres.parent))).output == "42\n"


async def test_the_cache_drops_the_longest_unused_but_nothing_in_use(tmp_path):
    shelf = DirectoryCache(tmp_path)
    for number in range(KEPT + 2):
        async with shelf.building(f"k{number}"):
            pass
    assert len(shelf.recent()) == KEPT + 2
    with holding():
        shelf.get("k1")
        for number in range(KEPT + 2):
            os.utime(tmp_path / f"k{number}", (0, time.time() - 2 * RECENT_S + number))
        shelf.get("k0")
        async with shelf.building("new"):
            pass
    assert {folder.name for folder in tmp_path.iterdir()} == {"new", "k0", "k1", *(f"k{n}" for n in range(4, KEPT + 2))}


async def test_many_commits_of_one_project_neither_pile_up_nor_push_out_another(tmp_path):
    shelf = DirectoryCache(tmp_path)
    for number, key in enumerate(["other-0", *(f"busy-{commit}" for commit in range(2 * KEPT))]):
        async with shelf.building(key):
            pass
        os.utime(tmp_path / key, (0, time.time() - GRACE_S - 100 + number))
    assert set(os.listdir(tmp_path)) == {"other-0", *(f"busy-{commit}" for commit in range(KEPT, 2 * KEPT))}


async def test_a_folder_stays_cached_while_a_command_has_it_mounted(tmp_path):
    class Backend:
        def run(self, plan, cancelled):
            os.utime(folder, (0, 0))
            return move_if_idle(folder, tmp_path / "dropped")

    async with (shelf := DirectoryCache(tmp_path)).building("key"):
        pass
    folder, executor = shelf.get("key"), Executor(Backend(), 1)
    assert not await executor.run(Plan(View((Mount(folder / "files", "/files"),)), "", 1))
    assert await executor.run(Plan(View(), "", 1))
    await executor.aclose()
