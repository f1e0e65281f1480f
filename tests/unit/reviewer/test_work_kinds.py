"""What a patch that is called documentation may change, and where a refactor's tripwires go."""

import shutil
import subprocess
import sys

import pytest

from patchtrail_code.languages.tokens import is_same_code
from patchtrail_services.reviewer.inject_failures import with_injected_failures
from patchtrail_services.reviewer.source import Source

PYTHON = 'def greet(name):\n    """Greets."""\n    if name:\n        log(name)\n    return "Hi,\\t you"  # Short.\n'
SCRIPT = '"use strict";\n/** Greets. */\nfunction greet(name) {\n  return `Hi, ${name}`; // Short.\n}\n'
GO = '//go:build linux\n\npackage a\n\n// Greets.\nfunc Greet() string { return "Hi, you" }\n'
RUST = '/// Greets.\npub fn greet() -> String {\n    format!("Hi, {}", 1) /* Short. */\n}\n'
JAVA = 'class A {\n  /** Greets. */\n  String greet() { return "Hi, you"; }\n}\n'
SOURCES = {"a.py": PYTHON, "a.js": SCRIPT, "a.ts": SCRIPT, "a.go": GO, "a.rs": RUST, "A.java": JAVA}


def stays(path, old, new):
    assert old in SOURCES[path]
    return is_same_code(path, SOURCES[path].encode(), SOURCES[path].replace(old, new).encode())


@pytest.mark.parametrize("path", SOURCES)
def test_words_in_a_comment_are_no_code_but_those_in_a_string_are(path):
    assert stays(path, "Greets.", "Says hello.")
    assert stays(path, "\n", "\n\n")
    assert not stays(path, "Hi,", "Ho,")
    assert not stays(path, "Hi,", "Hi, ")


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("a.py", '    """Greets."""\n', "", True),
        ("a.py", "def ", '"""A module."""\n# More.\ndef ', True),
        ("a.py", "    return", "        return", False),
        ("a.py", '"""Greets."""', 'f"""{exit()}"""', False),
        ("a.py", "        log", "        # log", False),
        ("a.py", "def ", "# coding: latin-1\ndef ", False),
        ("a.js", '"use strict";\n', "", False),
        ("a.js", "return `", "return /*\n*/ `", False),
        ("a.js", "return `", "return\n`", False),
        ("a.go", "linux", "windows", False),
    ],
)
def test_what_only_looks_like_a_comment_or_layout_is_code(path, old, new, is_same):
    assert stays(path, old, new) == is_same


def test_the_c_in_a_go_comment_is_code():
    source = b'package a\n\n// int limit() { return 1; }\nimport "C"\n'
    assert not is_same_code("a.go", source, source.replace(b"1", b"2"))


PROGRAMS = {
    "a.py": (
        [sys.executable, "a.py"],
        "def a():\n    # One.\n    def idle(): return 11\n    return 22\nprint(a())\n",
    ),
    "a.js": (
        ["node", "a.js"],
        "function a() {\n  const idle = () => { return 11 }\n  return 22\n}\nconsole.log(a())\n",
    ),
    "a.go": (
        ["go", "run", "a.go"],
        "package main\nfunc idle() int { return 11 }\nfunc a() int {\n\treturn 22\n}\nfunc main() { println(a()) }\n",
    ),
    "a.rs": (
        ["sh", "-c", "rustc a.rs && ./a"],
        'fn idle() -> u8 { 11 }\nfn a() -> u8 { 22 }\nfn main() { println!("{}", a()) }\n',
    ),
    "A.java": (
        ["java", "A.java"],
        "class A {\n  int n;\n  A() { super(); n = 22; }\n  int idle() { return 11; }\n"
        "  public static void main(String[] words) { new A(); }\n}\n",
    ),
}


@pytest.mark.toolchain
@pytest.mark.parametrize("path", PROGRAMS)
def test_a_tripwire_compiles_and_fails_only_if_its_function_runs(path, tmp_path):
    command, text = PROGRAMS[path]
    if not shutil.which(program := {"a.rs": "rustc", "A.java": "javac"}.get(path, command[0])):
        pytest.skip(f"{program} is not on PATH")

    def fails(number):
        wired = with_injected_failures(Source(path, text.replace(number, "0").encode()), Source(path, text.encode()))
        (tmp_path / path).write_bytes(wired)
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode != 0

    assert (fails("11"), fails("22")) == (False, True)
