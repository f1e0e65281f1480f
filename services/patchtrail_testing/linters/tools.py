"""The linters, formatters and type checkers that are known by name. A new one is a line in the table."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

Kind = Literal["lint", "format", "types"]
#: What is added to a command: nothing, the changed files, their top folders, or the project's Python packages.
Arguments = Literal["none", "files", "tops", "packages"]

PYTHON = r"\.(pyi?|ipynb)$"
SCRIPT = r"\.([cm]?[jt]sx?|vue|svelte|astro|json)$"
GO, RUST = r"\.go$", r"\.rs$"
ANY = ""


class Tool(NamedTuple):
    #: The words that start its command.
    name: str
    kind: Kind
    #: The paths whose change can alter what it says.
    reads: str
    #: The names of its own configuration files.
    files: str = "(?!)"
    #: Its table under `tool` in pyproject.toml, its section in setup.cfg or tox.ini, or its key in package.json.
    section: str = ""
    #: Its arguments where only settings show that it is used; None if settings alone are too little to go by.
    default: str | None = None
    arguments: Arguments = "none"
    #: What makes a formatter write, and a linter leave the files alone.
    flags: str = ""


TOOLS = (
    Tool("ruff format", "format", PYTHON, section="ruff.format", default="--force-exclude", arguments="files"),
    Tool("ruff check", "lint", PYTHON, r"\.?ruff\.toml", "ruff", ".", flags="--no-fix"),
    Tool("isort", "format", PYTHON, r"\.isort\.cfg", "isort", "--filter-files", "files"),
    Tool("black", "format", PYTHON, section="black", default="."),
    Tool("flake8", "lint", PYTHON, r"\.flake8", "flake8", "", "tops"),
    Tool("pylint", "lint", PYTHON, r"\.?pylintrc(\.toml)?", "pylint"),
    Tool("mypy", "types", PYTHON, r"\.?mypy\.ini", "mypy", "", "packages", "--no-pretty"),
    Tool("pyright", "types", PYTHON, r"pyrightconfig\.json", "pyright"),
    Tool("basedpyright", "types", PYTHON, section="basedpyright", default=""),
    Tool("ty check", "types", PYTHON, r"ty\.toml", "ty", ""),
    Tool("prettier", "format", ANY, r"\.prettier(rc.*|ignore)|prettier\.config\.\w+", "prettier", "-u", "files", "-w"),
    Tool("biome format", "format", ANY, flags="--write"),
    Tool("biome check", "lint", ANY, r"biome\.jsonc?", default=".", flags="--max-diagnostics=none"),
    Tool("biome lint", "lint", ANY, flags="--max-diagnostics=none"),
    Tool("biome ci", "lint", ANY, flags="--max-diagnostics=none"),
    Tool("eslint", "lint", ANY, r"\.eslint(rc.*|ignore)|eslint\.config\.\w+", "eslintConfig", "."),
    Tool("oxlint", "lint", SCRIPT, r"\.oxlintrc\.json"),
    Tool("xo", "lint", SCRIPT, r"\.?xo[-.]config.*", "xo"),
    Tool("standard", "lint", SCRIPT, section="standard"),
    Tool("stylelint", "lint", ANY, r"\.stylelint(rc.*|ignore)|stylelint\.config\.\w+", "stylelint"),
    Tool("tsc", "types", SCRIPT, r"tsconfig(\..+)?\.json", default="--noEmit", flags="--pretty false"),
    Tool("vue-tsc", "types", SCRIPT, flags="--pretty false"),
    Tool("tsd", "types", SCRIPT, section="tsd"),
    Tool("gofmt", "format", GO, flags="-w"),
    Tool("go vet", "lint", GO),
    Tool("golangci-lint run", "lint", GO, r"\.golangci\.\w+", default=""),
    Tool("cargo fmt", "format", RUST, r"\.?rustfmt\.toml", default="--all"),
    Tool("cargo clippy", "lint", RUST, r"\.?clippy\.toml", default=""),
)

WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*')+""")
_LAUNCHER = re.compile(
    r"(?:(?:cross-env|npx(?: --[\w-]+)*|bunx|(?:pnpm|yarn|npm) exec|pnpm|yarn|uvx|python3? -I?m"
    r"|(?:uv|poetry|pdm|hatch|pipenv) run(?: --(?:group|extra|with|python) \S+| -\S+)*) +|\S*(?:\.bin|venv/bin)/)*"
)
_VARIABLES = re.compile(r"(?:cross-env +)?((?:\w+=\S* +)*)")
#: These choose between checking and writing, or change the form of the output.
_MODE_FLAG = re.compile(
    r"(?<!\S)(?:--(?:check(?:-only)?|diff|fix|unsafe-fixes|write|list-different|exit-non-zero-on-\w+|show-fixes)"
    r"|--(?:output-format|format|reporter|max-diagnostics)[= ]\S+|--pretty(?: true| false)?)(?!\S)"
)
_SHORT_MODE_FLAG = {"prettier": r" -[clw](?!\S)", "isort": r" -c(?!\S)", "eslint": r" -f \S+"}
#: A command with one of these is advice, never ends, or does something else.
_NOT_A_CHECK = re.compile(r"[|`$<>]|(?<!\S)(--exit-zero|--watch|--version|--init|--install-types$)|^\S*tsc .*-w\b")


@dataclass(frozen=True)
class Check:
    name: str
    #: For a formatter, the command that rewrites files.
    command: str
    kind: Kind = "lint"
    reads: str = ANY
    arguments: Arguments = "none"
    folder: str = ""
    #: Pre-commit's patterns for the files that a hook is given.
    only: str = ""
    exclude: str = "^$"
    #: The known tools that it runs.
    tools: tuple[str, ...] = ()
    #: Why it cannot run, if that is known beforehand.
    obstacle: str | None = None
    #: Whether a setting names it, rather than detection.
    is_set: bool = False
    #: What pre-commit would install from PyPI to run it.
    pinned: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        inside = not self.folder or path.startswith(f"{self.folder}/")
        wanted = re.search(self.reads, path) and re.search(self.only, path)
        return bool(inside and wanted and not re.search(self.exclude, path))


def known_check(command: str) -> Check | None:
    """The check that a simple command makes, if its program is a known tool."""
    variables = _VARIABLES.match(command := " ".join(WORD.findall(command)))
    assert variables, "the pattern matches the empty string"
    bare = _LAUNCHER.sub("", command[variables.end() :], count=1)
    bare = re.sub(r"^ruff(?= [-.]|$)", "ruff check", bare)
    called = re.sub(r"^cargo \+\S+", "cargo", bare)
    tool = next((tool for tool in TOOLS if f"{called} ".startswith(f"{tool.name} ")), None)
    if not tool or _NOT_A_CHECK.search(bare):
        return None
    bare = re.sub(_SHORT_MODE_FLAG.get(tool.name, "(?!)"), "", _MODE_FLAG.sub("", bare))
    words = WORD.findall(f"{variables[1]} {bare} {tool.flags}")
    return Check(tool.name, " ".join(words), tool.kind, tool.reads, tools=(tool.name,))
