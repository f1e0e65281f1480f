"""Undoes what a shell, an editor or a mail program does to a patch."""

import codecs
import re
from pathlib import Path

from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.folders import scratch_folder
from patchtrail_workspace.git import NO_CONFIG, GitError, git

_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_COLOURED_HEADER = re.compile(rb"(?m)^\x1b\[[0-9;]*m(diff |--- )")
_OWN_LINE_WITH_CR = re.compile(rb"(?m)^(diff --git .*|index \w+\.\..*|@@ [-+,\d ]+ @@)\r$")
_MAIL = re.compile(rb"(?:From \S+ .*\n)?(?:(?:[\w-]+:|[ \t]).*\n)*?Subject:")
_COVER_LETTER = re.compile(rb"(?m)^Subject: \[[^]]*\b0+/\d+\]")


def texts_in(patch: bytes) -> list[bytes]:
    """The patch as its tool wrote it; for a mailbox, that of each mail."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        try:
            patch = patch.decode("utf-16").encode()
        except UnicodeDecodeError as error:
            raise BadInput(f"The patch is broken UTF-16 (at byte {error.start}); write it again.") from None
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if _COLOURED_HEADER.search(patch):
        patch = _COLOUR.sub(b"", patch)
    if b"\r" in patch and b"\n" not in patch:
        raise BadInput("The patch's lines end with CR alone; save it with LF or CRLF.")
    # A diff ends its own lines with LF, so a CR there is an editor's doing.
    if _OWN_LINE_WITH_CR.search(patch) or patch.count(b"\n") == patch.count(b"\r\n"):
        patch = patch.replace(b"\r\n", b"\n")
    patch = patch if patch.endswith(b"\n") else patch + b"\n"
    return _texts_of_mails(patch) if _MAIL.match(patch) else [patch]


def _texts_of_mails(mailbox: bytes) -> list[bytes]:
    texts = []
    with scratch_folder() as folder:
        try:
            git("mailsplit", "-b", "--keep-cr", "-d9", "-o.", cwd=folder, stdin=mailbox, env=NO_CONFIG)
            for mail in sorted(folder.iterdir()):
                options = ("-k", "-n", "--quoted-cr=nowarn", "message", "patch")
                headers = git("mailinfo", *options, cwd=folder, stdin=mail.read_bytes(), env=NO_CONFIG)
                # A cover letter may quote the difference from an earlier version of the series.
                if not _COVER_LETTER.search(headers):
                    texts.append(Path(folder, "patch").read_bytes())
        except GitError as error:
            raise BadInput(f"Git cannot read the patch as a mailbox ({error}); write it again.") from None
    return texts
