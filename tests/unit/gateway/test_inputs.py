"""Issues and settings as people really save them."""

import re

import pytest

from patchtrail.cli.parser import build_parser
from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Price, Settings
from patchtrail_gateway.issues import make_issue, read_issue
from patchtrail_gateway.model_settings import model_in
from patchtrail_gateway.settings import misspelt_in, overrides_in, settings_from
from tests.support.paths import ROOT

ISSUE = "# Café is wrong\n\nLine one\nLine two\n"
SAVED = [
    lambda text: text.encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: f"\n\n{text}".rstrip().encode(),
]


@pytest.mark.parametrize("save", SAVED)
def test_files_read_the_same_however_they_were_saved(tmp_path, save):
    (tmp_path / "issue.md").write_bytes(save(ISSUE))
    assert read_issue(str(tmp_path / "issue.md")) == Issue("Café is wrong", "Line one\nLine two")
    assert settings_from(save('test = "make é"\nmax_iterations = 2\n'), {}) == Settings("make é", max_iterations=2)


def test_another_encoding_or_an_oversized_file_is_named(tmp_path):
    for content, cause in (
        (ISSUE.encode("utf-16"), "save it as UTF-8"),
        (b"x" * 10**6, "longer than"),
        (b"x" * 3 * 10**7, "larger than"),
    ):
        (tmp_path / "issue.md").write_bytes(content)
        with pytest.raises(BadInput, match=cause):
            read_issue(str(tmp_path / "issue.md"))


def test_the_environment_overrides_the_file():
    overrides = overrides_in(
        {"PATCHTRAIL_MAX_ITERATIONS": "7", "PATCHTRAIL_PROTECTED": "a/*, b", "PATCHTRAIL_URL": "x"}
    )
    assert settings_from(b'max_iterations = 2\ntest = "t"', overrides) == Settings(
        "t", max_iterations=7, protected=("a/*", "b")
    )


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"max-iterations = 2", "nearest is `max_iterations`"),
        (b"[tool.patchtrail]\ntest = 'make'", "`tool` .* under no table"),
        (b"model = 'large'", "PATCHTRAIL_MODEL"),
        ("test = 'make\xa0test'".encode(), "no-break space"),
        (b"max_tokens = 0", "max_tokens"),
        (b"test = pytest", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(file, cause):
    with pytest.raises(BadInput, match=cause):
        settings_from(file, {})


def test_a_misspelt_variable_is_named_and_no_real_one_is():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    variables = dict.fromkeys([*re.findall(r"PATCHTRAIL_\w+", docs), "PATCHTRAIL_BUDGET"], "1")
    assert misspelt_in(variables) == {"PATCHTRAIL_BUDGET": "PATCHTRAIL_BUDGET_USD"}


@pytest.mark.parametrize(
    ("words", "said"),
    [("fix a --budjet=2", "nearest is `--budget`; see `patchtrail fix --help`"), ("doktor", "nearest is `doctor`")],
)
def test_an_unknown_option_or_command_is_named_with_the_nearest(words, said):
    with pytest.raises(BadInput, match=said):
        build_parser().parse_args(words.split())


def test_a_key_in_the_model_url_is_refused_because_the_url_is_recorded():
    with pytest.raises(BadInput, match="no key in it"):
        model_in({"PATCHTRAIL_MODEL": "m", "OPENAI_BASE_URL": "https://me:secret@example.com/v1"})


def test_a_services_own_model_has_its_own_price():
    variables = {"OPENAI_API_KEY": "k", "PATCHTRAIL_MODEL": "a", "PATCHTRAIL_MODEL_CODER": "b"}
    assert model_in(variables | {"PATCHTRAIL_PRICE_CODER": "1,2"}).prices == {"b": Price(1, 2)}


def test_front_matter_gives_the_title_and_is_no_part_of_the_body():
    assert make_issue("", "---\nlabels: bug\ntitle: 'It breaks'\n---\n\nAlways.") == Issue("It breaks", "Always.")
    assert make_issue("", "---\r\nlabels: bug\r\n---\r\n# It breaks\r\nAlways.") == Issue("It breaks", "Always.")
