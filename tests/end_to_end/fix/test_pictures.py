"""The pictures beside an issue travel with its run."""

import base64

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.bundle import read_bundle
from tests.support.pictures import png
from tests.support.repos import write_files
from tests.support.scripts import script


def test_pictures_reach_a_remote_gateway_and_outlast_pruning(project, tmp_path):
    embedded = base64.b64encode(png(2)).decode()
    text = f"{demo.ISSUE.read_text()}\n![a](shot.png) ![b](data:image/png;base64,{embedded}) ![c](../private.png)"
    write_files(tmp_path, {"issue/issue.md": text, "issue/shot.png": png(1), "private.png": png(3)})
    with ScriptedModel(script()) as model:
        stack = project.cli("up", "--json", model=model).json
        remote = {"PATCHTRAIL_URL": stack["url"], "PATCHTRAIL_TOKEN": stack["token"]}
        words = ("--repo", project.repo, "--json", "--out", tmp_path / "out")
        done = project.cli("fix", tmp_path / "issue/issue.md", *words, env=remote)
    assert done.status == 0, done.stderr
    [unread] = [line for line in (tmp_path / "out/pr.md").read_text().splitlines() if "was not read" in line]
    assert "../private.png" in unread

    project.cli("ledger", "prune", "--days", "0")
    project.cli("export", done.json["run_id"], tmp_path / "bundle")
    contents = read_bundle((tmp_path / "bundle").read_bytes()).contents.values()
    assert [png(width) in contents for width in (1, 2, 3)] == [True, True, False]
    assert not any(embedded.encode() in content for content in contents if b'"Issue"' in content)
    assert project.cli("replay", tmp_path / "bundle", "--json").json["commit"] == done.json["commit"]
