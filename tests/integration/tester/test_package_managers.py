"""Each package manager installs a fresh clone's dependency, which the tests then use with no network."""

import functools
import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from patchtrail_contracts.failure import FailureClass
from patchtrail_runtime.job import StageFailure
from tests.support.repos import write_files
from tests.support.runner_projects import GRADLE, MAVEN_REPOSITORY, SLOW, require

pytestmark = pytest.mark.toolchain


@pytest.fixture
def mirror(tmp_path):
    """The address at which the folder `mirror` is served."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def passes(subject, setup):
    await subject.start()
    run = await subject.run()
    assert subject.setup.environment.setup == setup
    assert {case.status for case in run.cases} == {"passed"}, (await subject.ledger.read(run.log)).decode()


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
async def test_go(project, mirror, tmp_path, monkeypatch):
    module, archive = "module example.com/dep\n", io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("example.com/dep@v1.0.0/go.mod", module)
        files.writestr("example.com/dep@v1.0.0/dep.go", "package dep\nconst Two = 2\n")
    served = {"v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": module, "v1.0.0.zip": archive.getvalue()}
    write_files(tmp_path / "mirror/example.com/dep/@v", served)
    monkeypatch.setenv("GOPROXY", mirror)
    monkeypatch.setenv("GOSUMDB", "off")
    files = {
        "go.mod": "module app\ngo 1.19\nrequire example.com/dep v1.0.0\n",
        "a_test.go": 'package app\nimport ("testing"; "example.com/dep")\n'
        "func TestTwo(t *testing.T) { if dep.Two != 2 { t.Fail() } }\n",
    }
    write_files(tmp_path / "author", files)
    tidy = f"GOFLAGS=-modcacherw GOPATH={tmp_path}/go go mod tidy"
    subprocess.run(tidy, shell=True, cwd=tmp_path / "author", check=True)
    await passes(project(files | {"go.sum": (tmp_path / "author/go.sum").read_text()}), "go mod download")


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
async def test_cargo(project, mirror, tmp_path, monkeypatch):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    write_files(tmp_path / "dep", {"Cargo.toml": package.format("dep"), "src/lib.rs": "pub const TWO: u8 = 2;"})
    crate = io.BytesIO()
    with tarfile.open(fileobj=crate, mode="w:gz") as files:
        files.add(tmp_path / "dep", "dep-1.0.0")
    entry = {"name": "dep", "vers": "1.0.0", "deps": [], "features": {}}
    served = {
        "config.json": json.dumps({"dl": mirror}),
        "3/d/dep": json.dumps(entry | {"cksum": hashlib.sha256(crate.getvalue()).hexdigest()}),
        "dep/1.0.0/download": crate.getvalue(),
    }
    write_files(tmp_path / "mirror", served)
    settings = f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+{mirror}/"\n'
    write_files(tmp_path / "cargo", {"config.toml": settings})
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    manifest = package.format("app") + '[dependencies]\ndep = "1"\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": "#[test] fn two() { assert_eq!(dep::TWO, 2); }\n"}
    await passes(project(files), "cargo fetch")


async def refuses_a_break(project, sample, files, setup):
    subject = await project({path: sample.files[path] for path in sample.files if "src/" in path} | files).start(
        kind=None
    )
    assert setup in subject.setup.environment.setup
    judged = await subject.judge({sample.source: sample.files[sample.source].replace("2 * a", "3 * a")})
    assert judged.report.broken == (sample.existing_id,)


async def test_maven(project, mirror, tmp_path, monkeypatch):
    require(sample := SLOW["maven"])
    (tmp_path / "mirror").symlink_to(MAVEN_REPOSITORY)
    settings = f"<mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{mirror}</url></mirror></mirrors>"
    write_files(tmp_path, {"home/.m2/settings.xml": f"<settings>{settings}</settings>"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    files = {name: sample.files[name] for name in ("pom.xml", ".mvn/jvm.config")}
    await refuses_a_break(project, sample, files | {".mvn/maven.config": "-DforkCount=0"}, "mvn --batch-mode")


async def test_gradle(project, mirror, tmp_path, monkeypatch):
    require(GRADLE)
    (tmp_path / "mirror").symlink_to(MAVEN_REPOSITORY)
    # Gradle has no setting for a mirror, and a registry that the host uses is open to every tool.
    monkeypatch.setenv("GOPROXY", mirror)
    build = f"""plugins {{ id 'java' }}
        repositories {{ maven {{ url = '{mirror}'; allowInsecureProtocol = true }} }}
        dependencies {{ testImplementation 'junit:junit:4.x' }}"""
    await refuses_a_break(project, GRADLE, GRADLE.files | {"build.gradle": build}, "--test-dry-run")


@pytest.mark.parametrize(("tool", "manifest"), [("go", "go.mod"), ("cargo", "Cargo.toml"), ("mvn", "pom.xml")])
async def test_a_manifest_that_its_tool_cannot_read_fails_at_once(project, tool, manifest):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    with pytest.raises(StageFailure, match=f"The setup command exited with .*`{tool} ") as raised:
        await project({manifest: "not a manifest\n"}).start()
    assert raised.value.kind is FailureClass.ENVIRONMENT


@pytest.mark.parametrize("manager", ["pnpm@9.15.9", "yarn@1.22.22", "bun@1.2.23"])
async def test_a_pinned_package_manager_is_installed_for_the_project(project, manager):
    name, version = manager.split("@")
    scripts = {"test": f'test "$({name} --version)" = {version} && node a.test.js'}
    manifest = {"packageManager": manager, "scripts": scripts, "dependencies": {"is-number": "7.0.0"}}
    await passes(
        project({"package.json": json.dumps(manifest), "a.test.js": 'require("is-number")'}), f"{name} install"
    )
