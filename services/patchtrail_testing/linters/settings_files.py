"""The files that configure lint, format and type checks."""

import configparser
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from patchtrail_testing.linters.tools import TOOLS, Tool

#: These configure other things too.
SHARED = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
_OWN = re.compile("|".join([r"\.editorconfig", *(tool.files for tool in TOOLS)]))


def text_of(file: Path) -> str:
    """A link is not followed, because it could lead out of the repository."""
    is_plain = file.is_file() and file.resolve() == file
    return file.read_text(encoding="utf-8-sig", errors="replace") if is_plain else ""


def parsed(name: str, text: str) -> dict[str, Any]:
    """The tables of a settings file, by tool. A file that cannot be parsed has none."""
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


def may_configure(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in SHARED or bool(_OWN.fullmatch(name))


def settings_differ(path: str, before: bytes, after: bytes) -> bool:
    name = path.rpartition("/")[2]
    if name not in SHARED:
        return True
    sections = tuple(tool.section for tool in TOOLS if tool.section)

    def of_tools(content: bytes) -> dict[str, Any]:
        tables = parsed(name, content.decode("utf-8-sig", errors="replace"))
        return {key: value for key, value in tables.items() if re.split(r"[-.]", key)[0] in sections}

    return of_tools(before) != of_tools(after)
