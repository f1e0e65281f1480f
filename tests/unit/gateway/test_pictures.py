"""Which pictures of an issue are read, and why the others are not."""

import base64
import os

import pytest

from patchtrail_contracts.settings import Site
from patchtrail_forge.adapters.github import GitHub
from patchtrail_forge.port import Account, ForgeError
from patchtrail_gateway.issues import read_issue_to_send
from patchtrail_gateway.pictures import MAX_BYTES, MAX_PICTURES
from tests.support.http_server import answering
from tests.support.pictures import png
from tests.support.repos import write_files

ASSET = "/user-attachments/assets/0bec7adc-52c5-432f-bca7-c9a3186649b4"


def read(folder, text, files=None):
    write_files(folder, {"issue.md": f"Title\n\n{text}", **(files or {})})
    return read_issue_to_send(str(folder / "issue.md"))


def test_the_files_that_a_reader_sees_are_read(tmp_path):
    files = {name: png(width) for width, name in enumerate(("a.png", "img/é b.png", "c.png", "d.png", "no.png"), 1)}
    text = '![](./a.png) ![](<img/é b.png>) <img src="c.png"> [log](d.png) <!-- ![](no.png) --> `![](no.png)`'
    _, pictures = read(tmp_path, text, files)
    assert (list(pictures.contents.values()), pictures.unread) == (list(files.values())[:4], {})


def test_nothing_outside_the_folder_or_behind_a_link_is_read(tmp_path):
    folder, outside = tmp_path / "issue", tmp_path / "private.png"
    write_files(tmp_path, {"private.png": png(), "issue/notes.png": "Not a picture.", "issue/cut.png": png()[:12]})
    (folder / "link.png").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe.png")
    reasons = {
        "../private.png": "outside",
        "%2E%2E/private.png": "outside",
        str(outside): "outside",
        f"file://{outside}": "only files beside",
        "link.png": "link",
        "up/private.png": "link",
        "pipe.png": "not a file",
        "notes.png": "not a PNG",
        "cut.png": "damaged",
        "gone.png": "cannot be opened",
    }
    _, pictures = read(folder, " ".join(f"![]({name})" for name in reasons))
    assert not pictures.contents
    assert [name for name, reason in reasons.items() if reason not in pictures.unread[name]] == []


@pytest.mark.parametrize("form", ["![](URI)", '<img src="URI">', "![][a]\n\n[a]: URI", "Pasted: URI\nNext", "`URI`"])
def test_an_embedded_picture_is_never_left_as_text(tmp_path, form):
    picture = png(padding=900_000)
    markdown, pictures = read(
        tmp_path, form.replace("URI", f"data:image/png;base64,{base64.b64encode(picture).decode()}")
    )
    assert (list(pictures.contents.values()), len(markdown) < 100) == ([picture], True)
    assert ("Next" in markdown) == ("Next" in form)


def test_an_embedded_picture_may_be_wrapped_over_lines(tmp_path):
    picture = png(padding=500)
    _, pictures = read(tmp_path, f'<img src="data:image/png;base64,{base64.encodebytes(picture).decode()}">')
    assert list(pictures.contents.values()) == [picture]


def test_pictures_past_a_limit_are_named(tmp_path):
    files = {"heavy.png": png(padding=MAX_BYTES), "wide.png": png(8001)}
    files |= {f"large{n}.png": png(padding=3_500_000) for n in range(4)} | {f"{n}.png": png(n + 1) for n in range(6)}
    _, pictures = read(tmp_path, " ".join(f"![]({name})" for name in files), files)
    assert (len(pictures.contents), list(pictures.unread)) == (
        MAX_PICTURES,
        ["heavy.png", "wide.png", "large3.png", "5.png"],
    )


async def test_only_the_forges_attachments_are_fetched_and_its_token_goes_nowhere_else():
    def adapter(server):
        return GitHub(Account(Site("github", server.url), "token-0123456789"), f"{server.url}/acme/portal")

    with answering(body=png()) as forge, answering(302, headers={"Location": forge.url + ASSET}) as redirecting:
        assert await adapter(forge).attachment(forge.url + ASSET, MAX_BYTES) == png()
        for address in (
            redirecting.url + ASSET,
            f"{forge.url}/acme/private/raw/main/a.png",
            f"{forge.url}{ASSET}/../x",
        ):
            with pytest.raises(ForgeError, match="own attachments"):
                await adapter(forge).attachment(address, MAX_BYTES)
        assert not redirecting.received
        with pytest.raises(ForgeError, match="not its own"):
            await adapter(redirecting).attachment(redirecting.url + ASSET, MAX_BYTES)
    assert [request["Authorization"] for request in forge.received] == ["Bearer token-0123456789"]
