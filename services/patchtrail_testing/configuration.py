"""Which files, and which parts of files, configure or hold a project's tests."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from typing import Any

from patchtrail_testing.runners import RUNNERS

_OF_OTHER_TOOLS = r"noxfile\.py|\.coveragerc|(?:site|user)customize\.py|karma\.conf\.\w+"
_NAMES = "|".join([_OF_OTHER_TOOLS, *(runner.configuration for runner in RUNNERS if runner.configuration)])
_IMPORTED_IN_PLACE_OF_THE_RUNNER = r"^(?:pytest|unittest)(?:\.py$|/)"
_CONFIG = re.compile(rf"(?:^|/)(?:{_NAMES})$|{_IMPORTED_IN_PLACE_OF_THE_RUNNER}")
_RUST_TESTS = re.compile(rb"(?ms)^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{\r?$.*?^\}\r?$\n?")


def is_test_config(path: str) -> bool:
    """True for a file that is test configuration and nothing else."""
    return bool(_CONFIG.search(path))


def _ini(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections() if "test" in name}


def _pyproject(text: str) -> object:
    return {name: table for name, table in tomllib.loads(text).get("tool", {}).items() if name in ("pytest", "tox")}


def _package(text: str) -> object:
    package: dict[str, Any] = json.loads(text or "{}")
    scripts = {name: script for name, script in package.get("scripts", {}).items() if "test" in name}
    return scripts, [package.get(runner) for runner in ("jest", "vitest", "mocha", "ava")]


def _cargo(text: str) -> object:
    manifest = tomllib.loads(text)
    switches = [manifest.get("lib", {}).get(key) for key in ("test", "doctest", "harness")]
    return manifest.get("test"), manifest.get("package", {}).get("autotests"), switches


def _pom(text: str) -> object:
    return re.findall(r"(?s)maven-surefire-plugin.*?</plugin>|<(?:skipTests|maven\.test|test)[\w.]*>[^<]*", text)


_TEST_PARTS: dict[str, Callable[[str], object]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _ini,
    "tox.ini": _ini,
    "package.json": _package,
    "Cargo.toml": _cargo,
    "pom.xml": _pom,
    **dict.fromkeys(("vite.config.js", "vite.config.ts"), lambda text: re.findall(r"(?s)\btest\s*:.*", text)),
}


def may_hold_tests(path: str) -> bool:
    """True for a file that is not for tests alone, but can configure or contain them."""
    return posixpath.basename(path) in _TEST_PARTS or path.endswith(".rs")


def with_tests_of(path: str, content: bytes | None, other: bytes | None) -> bytes | None:
    """A file of that kind with the tests of its `other` version. Settings that differ bring their whole file along."""
    if path.endswith(".rs"):
        tests = _RUST_TESTS.findall(other or b"")
        if content is None or _RUST_TESTS.findall(content) == tests:
            return content
        return _RUST_TESTS.sub(b"", content) + b"\n" + b"".join(tests)
    test_part = _TEST_PARTS[posixpath.basename(path)]
    try:
        ours, theirs = (test_part((each or b"").decode(errors="replace")) for each in (content, other))
    except (ValueError, AttributeError, configparser.Error):
        return other
    return content if ours == theirs else other
