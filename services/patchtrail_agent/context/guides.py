"""A project's instructions for contributors and agents. Each governs its folder and all that is under it."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader

#: Past this many characters, a guide would crowd out the work, and the model is told where it goes on.
LONGEST_GUIDE = 60_000
_FOR_AGENTS = ("AGENTS.md", "CLAUDE.md")
_CONTRIBUTING = ("CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING.txt", "CONTRIBUTING")
#: The root's contributing guide, in the places where forges look for it.
_ROOT_CONTRIBUTING = re.compile(r"(\.github/|docs/)?contributing(\.(md|rst|txt|adoc))?", re.IGNORECASE)
#: A line such as `@docs/style.md` brings that file into a guide.
_IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.(?:md|rst|txt))\b")


async def root_guides(reader: Reader) -> list[str]:
    contributing = sorted(filter(_ROOT_CONTRIBUTING.fullmatch, await reader.paths()))
    return await _guides(reader, "", [*_FOR_AGENTS, ".claude/CLAUDE.md", *contributing])


async def guides_for(reader: Reader, paths: Iterable[str]) -> list[str]:
    """The guides below the root that govern these files, outermost first."""
    folders = sorted({str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]})
    existing = await reader.paths() if folders else ()
    guides = []
    for folder in folders:
        names = [f"{folder}/{name}" for name in (*_FOR_AGENTS, *_CONTRIBUTING)]
        own = [path for path in names if path in existing and not _ROOT_CONTRIBUTING.fullmatch(path)]
        guides += await _guides(reader, folder, own)
    return guides


async def _guides(reader: Reader, folder: str, paths: Sequence[str]) -> list[str]:
    """Each text once, since one guide is often a link to another or a copy of it."""
    path_of: dict[str, str] = {}
    pending = list(paths)
    for path in pending:
        try:
            path = await reader.followed(path)
            text = "\n".join(await reader.lines(path))
        except NoSuchPlace:
            continue
        if text.strip() and text not in path_of:
            path_of[text] = path
            pending += [posixpath.normpath(posixpath.join(posixpath.dirname(path), it)) for it in _IMPORT.findall(text)]
    governs = f"files under {folder}/" if folder else "the whole project"
    return [
        f'<guide path="{path}" governs="{governs}">\n{_fitting(path, text)}\n</guide>' for text, path in path_of.items()
    ]


def _fitting(path: str, text: str) -> str:
    if len(text) <= LONGEST_GUIDE:
        return text
    kept, lines = text[:LONGEST_GUIDE].rpartition("\n")[0], text.count("\n") + 1
    first = kept.count("\n") + 2
    return f"{kept}\n[The guide goes on. Read {path}:{first}-{lines} for the rest.]"
