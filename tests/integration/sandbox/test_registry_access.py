"""What a setup command can reach. Every address here is that of a server which the test starts."""

import base64
import io
import json
import os
import shutil
import socket
import sys
import tarfile
import threading
import tomllib
import zipfile
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_sandbox.network import registry_access
from patchtrail_sandbox.network.allow_list import Address, AllowList, is_public
from patchtrail_sandbox.network.proxy import Proxy
from patchtrail_sandbox.network.tool_settings import ToolSettings
from tests.support.repos import git, make_repo, store_head, write_files

PYTHON = f"{Path(sys.base_prefix, 'bin')}:/usr/bin"
# Not the address that a sandbox keeps for itself, so that tools ask the proxy for it.
OTHER_HOST = "127.0.0.2"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A host with no settings."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.upper().startswith(("PIP_", "UV_", "NPM_", "XDG_", "CARGO_", "GO")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def server():
    """Starts a server of some pages, which also plays a proxy. It keeps each request's line and headers."""

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append((self.requestline, self.headers))
            page = self.server.pages.get(self.path, b"hello")
            kind = "application/json" if page.startswith(b"{") else "text/html"
            head = f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(page)}\r\n\r\n"
            self.wfile.write(head.encode() + page * (self.command == "GET"))

        do_HEAD = do_GET

        def do_CONNECT(self):
            self.server.requests.append((self.requestline, self.headers))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            self.handle_one_request()

    def started(host=OTHER_HOST):
        served = stack.enter_context(ThreadingHTTPServer((host, 0), Pages))
        served.requests, served.pages, served.address = [], {}, f"{host}:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        stack.callback(served.shutdown)
        return served

    with ExitStack() as stack:
        yield started


def fetch(address, options=""):
    return f"curl -fsS -m 20 {options} http://{address}/"


@pytest.mark.parametrize("host", ["127.0.0.1", OTHER_HOST])
async def test_an_unlisted_server_of_the_host_is_out_of_reach(box, server, host):
    unlisted = server(host)
    ways = ("", "--noproxy '*'", "--noproxy ''", "--noproxy '' --proxytunnel")
    with pytest.raises(BadInput, match=rf"was refused {unlisted.address}\. .* PATCHTRAIL_SANDBOX_HOSTS"):
        await box.run("true", setup=" || ".join(fetch(unlisted.address, way) for way in ways))
    assert not unlisted.requests


async def test_a_call_to_the_loopback_is_named_though_no_proxy_saw_it(box, server):
    unlisted = server("127.0.0.1")
    with pytest.raises(BadInput, match=f"add {unlisted.address} to PATCHTRAIL_SANDBOX_HOSTS"):
        await box.run("true", setup=fetch(unlisted.address))


@pytest.mark.parametrize("relay", ["relay.py", "relay.pl"])
async def test_listed_hosts_are_reached_by_setup_alone(serve, server, monkeypatch, relay):
    for other in {"relay.py", "relay.pl"} - {relay}:
        monkeypatch.setitem(registry_access._PROGRAMS, other, b"exit(1)")
    near, far = server("127.0.0.1"), server()
    far.pages["/"] = os.urandom(2**20).hex().encode()
    setup = f"({fetch(near.address)}; {fetch(far.address)}; {fetch(far.address, '--proxytunnel')}) > got"
    async with serve(hosts=(near.address, f"http://{far.address}/simple")) as box:
        script = f"{fetch(near.address)} || {fetch(far.address)}"
        outcome = await box.run(script, setup=setup, collect=("/workspace/got",))
    assert outcome.files["/workspace/got"] == b"hello" + far.pages["/"] * 2
    assert outcome.exit_status and (len(near.requests), len(far.requests)) == (1, 2)


async def test_the_operator_can_give_setup_the_hosts_network(serve, server):
    unlisted = server()
    async with serve(setup_network="host") as box:
        outcome = await box.run(f"cat got; {fetch(unlisted.address)}", setup=f"{fetch(unlisted.address)} > got")
    assert outcome.output.startswith("hello") and len(unlisted.requests) == 1


@pytest.mark.parametrize("network", ["registries", "host"])
async def test_setup_gets_the_same_settings_and_no_password_on_either_network(serve, home, monkeypatch, network):
    write_files(home, {".npmrc": "registry=https://u:canary@npm.test/"})
    monkeypatch.setenv("PIP_INDEX_URL", "https://u:canary,x@pip.test/")
    monkeypatch.setenv("HTTPS_PROXY", "u:canary@proxy.test:81")
    async with serve(setup_network=network) as box:
        seen = (await box.run("cat got", setup="(env; cat ~/.npmrc) > got")).output
    assert "=https://npm.test/" in seen and "=https://pip.test/" in seen and "canary" not in seen
    assert ("HTTPS_PROXY=proxy.test:81" in seen) == (network == "host")


async def test_a_setup_can_fetch_the_submodules_that_a_url_lacks(serve, server, project, trees, tmp_path):
    library, forge = make_repo(tmp_path / "library", {"lib.txt": "fetched\n"}), server()
    git(library, "update-server-info")
    served = (file for file in (library / ".git").rglob("*") if file.is_file())
    forge.pages = {f"/{file.relative_to(library / '.git')}": file.read_bytes() for file in served}
    forge.pages["/info/refs?service=git-upload-pack"] = forge.pages["/info/refs"]
    repo, _ = await project({".gitmodules": f'[submodule "lib"]\npath = lib\nurl = http://{forge.address}/\n'})
    git(repo, "update-index", "--add", "--cacheinfo", "160000", git(library, "rev-parse", "HEAD").strip(), "lib")
    git(repo, "commit", "-m", "Add a submodule")
    script, workspace = "cat lib/lib.txt; git status --short", await store_head(trees, repo)
    async with serve(hosts=(forge.address,)) as box:
        assert (await box.run(script, workspace, setup="git submodule update -q --init")).output == "fetched\n"


async def test_the_hosts_proxy_is_used_and_its_password_stays_outside(serve, server, monkeypatch):
    company, listed, unlisted = server(), server(), server()
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://me:can%40ry@{company.address}")
    tries = (
        fetch(address, way) for address in (unlisted.address, company.address, listed.address) for way in ("", "-p")
    )
    async with serve(hosts=(listed.address,)) as box:
        outcome = await box.run("cat got", setup=f"(env; {'; '.join(tries)}) > got")
    assert outcome.output.endswith("\nhellohello") and "can%40ry" not in outcome.output
    lines = [f"GET http://{listed.address}/ HTTP/1.1", f"CONNECT {listed.address} HTTP/1.1", "GET / HTTP/1.1"]
    assert [line for line, _ in company.requests] == lines
    account = f"Basic {base64.b64encode(b'me:can@ry').decode()}"
    assert [headers["Proxy-Authorization"] for _, headers in company.requests] == [account, account, None]


def wheel():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("tiny.py", "print('installed')")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    return buffer.getvalue()


def tarball():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in {"package.json": b'{"name":"tiny","version":"1.0.0"}', "index.js": b"// installed"}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    return buffer.getvalue()


@pytest.mark.toolchain
@pytest.mark.parametrize("tool", ["pip", "uv", "npm"])
async def test_a_package_manager_installs_from_the_registry_in_the_hosts_file(box, server, home, tool):
    program = shutil.which(tool, path=f"{PYTHON}:{os.environ['PATH']}:{Path('.tools/uv/bin').absolute()}")
    if not program:
        pytest.skip(f"{tool} is not installed.")
    index = server()
    version = {"name": "tiny", "version": "1.0.0", "dist": {"tarball": f"http://{index.address}/tiny.tgz"}}
    index.pages = {
        "/simple/tiny/": b'<!DOCTYPE html><a href="/tiny-1-py3-none-any.whl">tiny-1-py3-none-any.whl</a>',
        "/tiny-1-py3-none-any.whl": wheel(),
        "/tiny": json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}).encode(),
        "/tiny.tgz": tarball(),
    }
    url = f"http://me:canary@{index.address}"
    files, setup = {
        "pip": ({".config/pip/pip.conf": f"[global]\nindex-url = {url}/simple\n"}, "pip install --target got tiny"),
        "uv": (
            {".config/uv/uv.toml": f'[[index]]\nurl = "{url}/simple"\ndefault = true'},
            "uv pip install --target got tiny",
        ),
        "npm": ({".npmrc": f"registry={url}/\n//x/:_authToken=canary"}, "npm install --no-audit tiny"),
    }[tool]
    write_files(home, files)
    script = "cat got/tiny.py node_modules/tiny/index.js; grep -rs canary ~"
    outcome = await box.run(script, setup=setup, path=f"{Path(program).parent}:{PYTHON}")
    assert "installed" in outcome.output and "canary" not in outcome.output


def test_each_tools_registries_are_copied_without_credentials(home, monkeypatch):
    certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    cargo = '[source.crates-io]\nreplace-with = "own"\n[registries.own]\nindex = "sparse+https://cargo.test/"\n'
    maven = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
        <servers><server><password>canary</password></server></servers>
        <proxies><proxy><host>proxy.test</host><port>81</port><username>u</username><password>canary</password></proxy>
        </proxies><mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://maven.test/</url></mirror></mirrors>
        <profiles><profile><id>off</id><repositories><repository><url>https://off.test</url></repository></repositories>
        </profile></profiles></settings>"""
    files = {
        ".pip/pip.conf": "\ufeff[install]\r\nextra_index_url =\r\n  https://u:canary@a.test\r\n  http://b.test:81/%20\r\n",
        ".config/uv/uv.toml": "this is not TOML",
        ".npmrc": '@own:registry = "https://${NPM_HOST}/"\n_auth=canary\ncafile=~/ca.pem\n; registry=https://off.test',
        "ca.pem": f"{certificate}canary",
        ".cargo/config.toml": f'{cargo}token = "canary"',
        ".config/go/env": "GOPROXY=https://u:canary@go.test|https://go2.test,direct\nGOAUTH=canary",
        ".m2/settings.xml": maven,
    }
    write_files(home, files)
    monkeypatch.setenv("NPM_HOST", "npm.test")
    monkeypatch.setenv("UV_INDEX", "own=https://u:canary@uv.test/simple")
    settings = ToolSettings(Address("127.0.0.1", 1))
    named = {address.authority for address in AllowList([], settings.values).named if address.host.endswith(".test")}
    assert named == {"b.test:81", *(f"{name}.test:443" for name in ("a", "npm", "cargo", "go", "go2", "maven", "uv"))}
    assert "canary" not in repr((settings.files, settings.variables))
    assert tomllib.loads(settings.files[".cargo/config.toml"].decode()) == tomllib.loads(cargo)
    assert settings.files[".config/certificates/cafile.pem"].decode() == certificate
    assert settings.upstream["all"] == "http://u:canary@proxy.test:81"


def test_an_index_that_is_a_folder_is_shown_with_its_files_and_no_other_neighbour(tmp_path, monkeypatch):
    write_files(tmp_path, {"simple/tiny/index.html": '<a href="../../packages/t/tiny.whl#sha256=0">', "private/a": ""})
    monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "simple").as_uri())
    folders = ToolSettings(Address("127.0.0.1", 1)).folders
    assert {folder.name for folder in folders if folder.parent == tmp_path} == {"simple", "packages"}


def ask(proxy, folder, request):
    (path := folder / "proxy").unlink(missing_ok=True)
    with proxy.serving({path: None}), socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        client.sendall(request.encode())
        return client.makefile("rb").read()


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "127.1", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_pattern_never_leads_to_the_host(server, sockets, host):
    own = server("127.0.0.1")
    proxy = Proxy(AllowList([f"*:{own.server_port}"], []), {})
    answer = ask(proxy, Path(sockets), f"GET http://{host}:{own.server_port}/ HTTP/1.1\r\nHost: x\r\n\r\n")
    assert answer.startswith(b"HTTP/1.1 403") and not own.requests


def test_only_the_checked_request_reaches_the_hosts_proxy(sockets):
    with socket.create_server(("127.0.0.1", 0)) as company:
        received = []

        def record():
            with company.accept()[0] as connection:
                connection.shutdown(socket.SHUT_WR)
                received.append(connection.makefile("rb").read())

        (thread := threading.Thread(target=record)).start()
        proxy = Proxy(AllowList(["listed.test"], []), {"http": f"127.0.0.1:{company.getsockname()[1]}"})
        both = (f"GET http://{name}.test/ HTTP/1.1\r\nHost: unlisted.test\r\n\r\n" for name in ("listed", "unlisted"))
        ask(proxy, Path(sockets), "".join(both))
        thread.join()
    assert received == [b"GET http://listed.test/ HTTP/1.1\r\nHost: listed.test\r\nConnection: close\r\n\r\n"]


def test_a_pattern_covers_public_subdomains_on_the_webs_ports():
    allowed = AllowList(["*.Example.test"], [])
    assert allowed.matches_pattern(Address("a.b.example.test", 443))
    assert not allowed.matches_pattern(Address("a.example.test", 22))
    assert not allowed.matches_pattern(Address("notexample.test", 443))
    assert not any(map(is_public, ["10.0.0.1", "169.254.0.1", "100.64.0.1", "fd00::1", "::ffff:10.0.0.1", "0.0.0.0"]))
