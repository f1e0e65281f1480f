"""The docs agree with the code. The tables that are generated from it are checked in `test_generated_tables.py`."""

import argparse
import re

import msgspec
import pytest
from markdown_it import MarkdownIt

from patchtrail.cli.parser import build_parser
from patchtrail.local.process import StackVariables
from patchtrail.serve.variables import ServeVariables
from patchtrail_code.search.embeddings import EmbeddingsVariables
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import MODEL_SERVICES
from patchtrail_forge.account import ForgeVariables
from patchtrail_sandbox.policy import Policy
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
VARIABLE = re.compile(r"PATCHTRAIL_[A-Z_]*[A-Z]\b(?!\*)")
#: Patchtrail sets these itself, for its reporters inside the sandbox.
INTERNAL = {"PATCHTRAIL_REPORTING", "PATCHTRAIL_LONGEST_TEST_S"}


def text_of(*files):
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def table(page, heading):
    """The cells of the first table under a heading, without its head."""
    section = text_of(ROOT / "docs" / page).split(f"\n## {heading}\n")[1]
    rows = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]


def anchors(page):
    tokens = MarkdownIt().parse(text_of(page))
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands():
    [subparsers] = [action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)]
    return subparsers.choices


def variables_read():
    source = text_of(*ROOT.glob("*/patchtrail*/**/*.py"), ROOT / "docker-compose.yml")
    structs = (Settings, ServeVariables, StackVariables, ForgeVariables)
    of_embeddings = [f"EMBEDDINGS_{name}" for name in EmbeddingsVariables.__struct_fields__]
    of_policy = [f"SANDBOX_{name}" for name in Policy.__struct_fields__ if name != "backend"]
    names = [*of_policy, *of_embeddings, *(name for struct in structs for name in struct.__struct_fields__)]
    return {*VARIABLE.findall(source), *(f"PATCHTRAIL_{name.upper()}" for name in names)} - INTERNAL


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    inline = [child for token in MarkdownIt().parse(text_of(page)) for child in token.children or ()]
    links = [child.attrs.get("href") or child.attrs["src"] for child in inline if child.type in ("link_open", "image")]
    for path, _, anchor in (link.partition("#") for link in links if "://" not in link):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_settings_table_has_each_key_with_its_default_and_variable():
    def shown(field):
        if field.name in ("test", "setup", "build", "format", "lint"):
            return "found from the project"
        return "none" if field.default in (None, ()) else str(field.default).lower()

    fields = msgspec.structs.fields(Settings)
    names = {field.name: field.name.upper() for field in fields} | {"allow": "ALLOW_RULES"}
    expected = [[f"`{field.name}`", shown(field), f"`PATCHTRAIL_{names[field.name]}`"] for field in fields]
    assert [row[:3] for row in table("settings.md", "Keys")] == expected


#: The docs give these as a pattern.
BY_SERVICE = {f"PATCHTRAIL_{kind}_{name.upper()}" for kind in ("MODEL", "PRICE") for name in MODEL_SERVICES}


def test_every_variable_that_is_read_is_documented():
    assert variables_read() - BY_SERVICE - set(VARIABLE.findall(text_of(*PAGES))) == set()


def test_every_documented_variable_is_read():
    of_tests = VARIABLE.findall(text_of(*(file for file in ROOT.glob("tests/**/*.py") if "environ" in text_of(file))))
    placeholders = {"PATCHTRAIL_MODEL_SERVICE", "PATCHTRAIL_SOURCE"}
    assert set(VARIABLE.findall(text_of(*PAGES))) - {*variables_read(), *BY_SERVICE, *of_tests, *placeholders} == set()


def test_the_commands_table_has_each_command():
    listed = re.findall(r"`([a-z-]+)", " ".join(row[0] for row in table("runs.md", "Commands")))
    assert sorted(listed) == sorted(commands())


def test_the_options_in_examples_exist():
    known = commands()
    examples = re.findall(rf"patchtrail ({'|'.join(known)})\b([^`#\n]*)", text_of(*PAGES))
    used = {(name, option) for name, rest in examples for option in re.findall(r"--[a-z-]+", rest)}
    assert ("fix", "--budget") in used
    assert {(name, option) for name, option in used if option not in known[name]._option_string_actions} == set()


def test_the_output_table_has_each_field_of_a_run():
    listed = re.findall(r"`(\w+)`", " ".join(row[0] for row in table("runs.md", "Output")))
    assert sorted(listed) == sorted(RunReport.__struct_fields__)
