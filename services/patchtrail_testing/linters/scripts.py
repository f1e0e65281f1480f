"""The checks that a project's own commands run: package scripts, and the lines of task files and workflows."""

import fnmatch
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from patchtrail_testing.linters.settings_files import parsed, text_of
from patchtrail_testing.linters.tools import WORD, Check, known_check

#: A script of such a name is a check, whatever it runs.
_CHECK_SCRIPT = re.compile(
    r"(test:)?(lint|type-?check|(check|lint)[:-]types|types:check|(format|fmt)[:-]check|check[:-]format)"
    r"|test:types|posttest"
)
#: In these only the known tools count. The order is that of trust: a `format` script may cover more than is checked.
_OTHER_SCRIPTS = (r"check|validate|verify|ci|pretest|test", r"lint:(?!fix|staged).*|types|tsc|eslint|prettier.*")
_WRITING_SCRIPT = r"format|fmt|build"
_PART = re.compile(r"""(?:[^&;"']|&(?!&)|"[^"]*"|'[^']*')+""")
_RUNS_SCRIPT = re.compile(r"(?:npm run(?:-script)?|(?:pnpm|yarn|bun)(?: run)?|node --run)(?: -s| --silent)? (\S+)(.*)")
_RUNS_MANY = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_TASK_FILES = (
    *("Makefile", "justfile", "tox.ini", "scripts/lint*", "scripts/check*"),
    *(".github/workflows/*", ".gitlab-ci.yml", ".ci/*"),
)
#: The tables of pyproject.toml that hold commands, and the keys under which they do.
_TASK_RUNNERS = ("tox", "hatch", "pdm", "poe", "taskipy")
_TASK_KEYS = ("commands", "scripts", "tasks")
_NOX_CALL = re.compile(r"""session\.run\(((?:\s*["'][^"']*["'],?)+)\s*(?:\*session\.posargs,?\s*)?\)""")
_LINE_START = re.compile(r"^\s*(?:- +)?(?:run: +|commands *= *)?@?(?:\$\{PREFIX\}|\$\(PYTHON\) -m )?")
#: gofmt exits with 0 whatever it finds, so it is always called from inside some test of its output.
_GOFMT = re.compile(r"(?<![\w-])(?:gofmt|go fmt)((?: +-\w+)*) +[-.$\w]")
_DEEPEST = 5


def in_package_scripts(folder: Path) -> Iterator[Check]:
    given = parsed("package.json", text_of(folder / "package.json")).get("scripts")
    scripts = {name: text for name, text in given.items() if isinstance(text, str)} if isinstance(given, dict) else {}
    already_run: set[str] = set()
    for name in filter(_CHECK_SCRIPT.fullmatch, scripts):
        commands = _commands(scripts, name)
        already_run.update(_before_any_cd(commands))
        yield from _of_check_script(name, commands)
    for pattern in (*_OTHER_SCRIPTS, _WRITING_SCRIPT):
        for name in (name for name in scripts if re.fullmatch(pattern, name)):
            yield from _known([command for command in _commands(scripts, name) if command not in already_run])


def in_task_files(folder: Path) -> Iterator[Check]:
    for line in _task_lines(folder):
        # Of tox's and Hatch's placeholders only the defaults are known.
        line = re.sub(r"\{(?:pos)?args:?([^}]*)\}", r"\1", _LINE_START.sub("", line).partition(" #")[0])
        if (call := _GOFMT.search(line)) and not re.match(r"#|name:|echo ", line):
            yield from (replace(it, arguments="files") for it in _known(["gofmt" + " -s" * ("-s" in call[1])]))
            continue
        commands = _parts(line)
        # A tool's name alone, or with a version, is a dependency.
        is_call = commands and re.search(r"\S +[-\w.]", commands[0])
        if is_call and not re.search(r"\{\w+[:}]|\{\{|\|\|| [=~!]=|^[\w-]+ *:", line):
            yield from _known(commands)


def _task_lines(folder: Path) -> Iterator[str]:
    for file in (file for pattern in _TASK_FILES for file in sorted(folder.glob(pattern))):
        text = re.sub(r"\\\r?\n", " ", text_of(file))
        for name, value in re.findall(r"""(?m)^(?:export )?(\w+) *[:?]?= *["']?([\w./ -]+)["']?$""", text):
            text = re.sub(rf"\$(\({name}\)|\{{{name}\}}|{name}\b)", value, text)
        yield from text.splitlines()
    for words in _NOX_CALL.findall(text_of(folder / "noxfile.py")):
        yield shlex.join(re.findall(r"""["']([^"']*)["']""", words))
    tables = parsed("pyproject.toml", text_of(folder / "pyproject.toml"))
    yield from _tasks_in([parsed("tox.toml", text_of(folder / "tox.toml")), *map(tables.get, _TASK_RUNNERS)], "")


def _tasks_in(value: object, task_key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _tasks_in(item, key if key in _TASK_KEYS else task_key)
    elif isinstance(value, list):
        for item in value:
            if task_key == "commands" and isinstance(item, list):  # Tox gives a command as its words.
                yield shlex.join(word for word in item if isinstance(word, str))
            else:
                yield from _tasks_in(item, task_key)
    elif task_key and isinstance(value, str):
        yield from value.splitlines()


def _known(commands: list[str]) -> Iterator[Check]:
    return filter(None, map(known_check, _before_any_cd(commands)))


def _before_any_cd(commands: list[str]) -> Iterator[str]:
    return takewhile(lambda command: not command.startswith("cd "), commands)


def _of_check_script(name: str, commands: list[str]) -> Iterator[Check]:
    checks = list(_known(commands))
    if len(checks) == len(commands):
        yield from checks
        return
    # One command may prepare for the next, so they share a shell. An old complaint must not stop the later ones.
    formatters = [check for check in checks if check.kind == "format"]
    rest = [command for command in commands if known_check(command) not in formatters]
    script = rest[0] if len(rest) == 1 else f"s=0; {''.join(f'{command} || s=$?; ' for command in rest)}exit $s"
    tools = tuple(check.name for check in checks if check not in formatters)
    whole = Check(f"script {name}", script, tools=tools)
    yield replace(whole, kind="types") if "type" in name else whole
    yield from formatters


def _commands(scripts: Mapping[str, str], name: str, depth: int = 0) -> list[str]:
    """A script's simple commands, with those of the scripts that it runs in their place."""
    commands = []
    for part in _parts(scripts[name]):
        program, *words = (word.strip("\"'") for word in WORD.findall(part))
        called = _RUNS_SCRIPT.fullmatch(part)
        if depth < _DEEPEST and called and called[1] in scripts:
            *first, last = _commands(scripts, called[1], depth + 1) or ["true"]
            commands += [*first, last + called[2].replace(" -- ", " ", 1)]
        elif depth < _DEEPEST and program in _RUNS_MANY:
            for other in (other for word in words for other in fnmatch.filter(scripts, word) if other != name):
                commands += _commands(scripts, other, depth + 1)
        else:
            commands.append(part)
    return commands


def _parts(script: str) -> list[str]:
    if re.search(r"\|\||\$\(|(?<!\S)(if|for|while|case|\(|\{)\s|(?<!\S)\(", script):
        return [script.strip()]
    return [part.strip() for part in _PART.findall(script.replace("&&", ";")) if WORD.search(part)]
