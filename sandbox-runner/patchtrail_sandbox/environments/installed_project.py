"""Make a Python environment in which the project itself is installed import the workspace instead."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox.folders import is_direct
from patchtrail_sandbox.plan import View

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""^\s*(?:setup\()?name\s*=\s*["']?([\w.-]+)["']?\s*(?:[,)#]|$)""", re.MULTILINE)
_SOURCE_FOLDERS = ("src", "lib", ".")


def redirected(prefixes: Iterable[Path], base: Path, projects: Iterable[str]) -> View:
    """`projects` are the folders of the snapshot `base` that have a manifest."""
    installed = [found for prefix in prefixes for found in _distributions(prefix)]
    ours = {name: project for project in sorted(projects, key=len, reverse=True) for name in _names(base, project)}
    aliases, python_path = {}, []
    for name, origin, editable in installed:
        if (project := ours.get(_normal(name))) is None:
            continue
        if origin and editable:
            aliases[origin] = str(Path(WORKSPACE, project))
        # A nested project that only shares its name with a download is likely a test's fixture.
        elif origin or project == ".":
            # The environment holds a copy of the old code, which must not be found first.
            sources = next(folder for folder in _SOURCE_FOLDERS if folder == "." or _holds(base / project / folder))
            python_path.append(str(Path(WORKSPACE, project, sources)))
    variables = {"PYTHONPATH": ":".join(dict.fromkeys(python_path))} if python_path else {}
    return View(aliases=aliases, variables=variables)


def _distributions(prefix: Path) -> Iterator[tuple[str, str | None, bool]]:
    """Each one's name, the folder that it was installed from if any, and whether it is editable."""
    for site in prefix.glob("lib/python*/site-packages"):
        for info in site.glob("*-info"):
            folder, editable = None, False
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                origin = json.loads(_text(info / "direct_url.json"))
                editable = bool(origin["dir_info"].get("editable"))
                folder = str(Path(unquote(urlsplit(origin["url"]).path)))
            yield info.stem.partition("-")[0], folder, editable
        for link in site.glob("*.egg-link"):
            if len(lines := _text(link).splitlines()) > 1:
                yield link.stem, str(Path(lines[0], lines[1]).resolve()), True


def _names(base: Path, project: str) -> Iterator[str]:
    """What a project may be installed as: its manifest's name or, as that can be computed, a package's."""
    manifests = [f"{project}/{manifest}" for manifest in MANIFESTS]
    declared = [found[1] for path in manifests if is_direct(base, path) and (found := _NAME.search(_text(base / path)))]
    yield from map(_normal, declared)
    if project == ".":
        for folder in _SOURCE_FOLDERS:
            yield from (_normal(marker.parent.name) for marker in (base / folder).glob("*/__init__.py"))


def _holds(folder: Path) -> bool:
    return not (folder / "__init__.py").exists() and any(folder.rglob("*.py"))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() and not file.is_symlink() else ""
