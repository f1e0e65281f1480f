"""The files that configure lint, format and type checks."""

import configparser
import json
import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

import tomli_w

from patchtrail_testing.linters.tools import TOOLS, Tool

#: These configure other things too.
SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
_OWN = re.compile("|".join([r"\.editorconfig", *(tool.files for tool in TOOLS)]))
_SECTIONS = {tool.section for tool in TOOLS if tool.section}
_INI_SECTION = re.compile(r"(?m)^(?=\[)")


def text_of(file: Path) -> str:
    """A link is not followed, because it could lead out of the repository."""
    is_plain = file.is_file() and file.resolve() == file
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_plain else ""


@lru_cache(64)
def parsed(name: str, text: str) -> dict[str, Any]:
    """The tables of a settings file, by tool. A file that cannot be parsed has none. Callers share them."""
    try:
        if name.endswith(".json"):
            found = json.loads(text)
        elif name.endswith(".toml"):
            found = tomllib.loads(text).get("tool") if name == "pyproject.toml" else tomllib.loads(text)
        else:
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text)
            found = {section.removeprefix("tool:"): dict(parser[section]) for section in parser.sections()}
    except (ValueError, configparser.Error):
        return {}
    return found if isinstance(found, dict) else {}


def settings_of(tool: Tool, folder: Path) -> Any:
    """The tool's settings in a folder, or None if it has none. Those that cannot be parsed are an empty table."""
    tables = [parsed(name, text_of(folder / name)) for name in SHARED]
    tables += [parsed(name, text_of(folder / name)) for name in ("mypy.ini", ".mypy.ini")]
    tables += [{"ruff": parsed(name, text)} for name in ("ruff.toml", ".ruff.toml") if (text := text_of(folder / name))]
    for table in tables if tool.section else ():
        found: Any = table
        for key in tool.section.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        if found is not None:
            return found
    return {} if any(re.fullmatch(tool.files, file.name) for file in folder.iterdir()) else None


def is_shared(path: str) -> bool:
    return path.rpartition("/")[2] in SHARED


def only_configures(path: str) -> bool:
    return bool(_OWN.fullmatch(path.rpartition("/")[2]))


def with_settings_of(path: str, content: bytes, other: bytes) -> bytes:
    """A shared file with the checks' tables of its `other` version. All else stays, such as its dependencies."""
    name = path.rpartition("/")[2]
    texts = [each.decode("utf-8-sig", errors="replace") for each in (content, other)]
    tables = parsed(name, texts[0])
    ours, theirs = _of_checks(tables), _of_checks(parsed(name, texts[1]))
    if ours == theirs:
        return content
    tables = {key: table for key, table in tables.items() if key not in ours} | theirs
    try:
        if name == "package.json":
            return json.dumps(tables, indent=2).encode() if json.loads(texts[0]) else other
        if name == "pyproject.toml":
            return tomli_w.dumps(tomllib.loads(texts[0]) | {"tool": tables}).encode()
    except ValueError:
        return other
    kept = [part for part in _INI_SECTION.split(texts[0]) if not _of_checks(parsed(name, part))]
    brought = [part for part in _INI_SECTION.split(texts[1]) if _of_checks(parsed(name, part))]
    return "\n".join([*kept, *brought]).encode()


def _of_checks(tables: dict[str, Any]) -> dict[str, Any]:
    return {key: table for key, table in tables.items() if re.split(r"[-.:]", key)[0] in _SECTIONS}
