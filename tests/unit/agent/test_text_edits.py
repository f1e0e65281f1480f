from codecs import BOM_UTF8

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from patchtrail_agent.editing import EditRefused, display
from patchtrail_agent.editing.text import replaced

AROUND = {
    "crlf": (b"a = 1\r\n", b"\r\nc = 3\r\n"),
    "mixed": (b"a = 1\n\r\n", b"\r\nc = 3\n"),
    "latin-1": ("# café\n".encode("latin-1"), " # à\n".encode("latin-1")),
    "gbk": ("# 中文注释\n".encode("gbk"), " # 数量乗\n".encode("gbk")),
    "bom": (BOM_UTF8, b"\n"),
    "tabs": (b"if a:\n\t", b"\t\n"),
    "no final newline": (b"a = 1\n\n", b""),
    "other line breaks": ("a = '\f\u2028\r'\n".encode(), b"\n"),
}


@pytest.mark.parametrize("kind", AROUND)
def test_every_byte_outside_the_change_stays(kind):
    head, tail = AROUND[kind]
    content = head + b"b = 2" + tail
    assert replaced("f", content, "b = 2", "b = 5") == head + b"b = 5" + tail
    whole = display(content)
    assert replaced("f", content, whole, whole.replace("b = 2", "b = 5")) == head + b"b = 5" + tail


def test_lines_inside_the_match_keep_their_own_endings_and_new_ones_follow_their_neighbour():
    content = b"one\r\ntwo\nthree\r\nfour\n"
    edited = replaced("f", content, "one\ntwo\nthree\nfour\n", "zero\none\ntwo\nmore\nthree\nFOUR\n")
    assert edited == b"zero\r\none\r\ntwo\nmore\nthree\r\nFOUR\n"


def test_a_line_added_to_a_crlf_file_gets_crlf_however_the_model_spells_it():
    assert replaced("f", b"a\r\nb", "b", "b\nc") == b"a\r\nb\r\nc"
    assert replaced("f", b"a\r\nb", "a\r\nb", "a\r\nc\r\nb") == b"a\r\nc\r\nb"


def test_an_escape_is_a_byte_only_in_a_file_that_is_not_utf8():
    assert replaced("f", b"s = 'a'\n", "a", r"\xe9") == b"s = '\\xe9'\n"
    assert replaced("f", b"# \xe0\ns = 'a'\n", "'a'", r"'\xe9'") == b"# \xe0\ns = '\xe9'\n"
    assert replaced("f", b"# \xe0\ns = '\\xe9'\n", r"s = '\xe9'", r"t = '\xe9'") == b"# \xe0\nt = '\\xe9'\n"


def test_encodings_are_never_mixed():
    with pytest.raises(EditRefused, match="not UTF-8"):
        replaced("f", b"# \xe0\ns = 1\n", "1", "'é'")


def test_a_search_that_matches_twice_names_the_lines():
    with pytest.raises(EditRefused, match="at lines 1, 3"):
        replaced("f", b"x = 1\ny = 2\nx = 1\n", "x = 1", "x = 2")
    with pytest.raises(EditRefused, match="at lines 1, 2"):
        replaced("f", b"a\na\na\n", "a\na\n", "b\n")


@pytest.mark.parametrize("search", ["def total(items):\n  return sum(items)", "def totals(item):"])
def test_a_search_that_never_matches_shows_the_nearest_real_lines(search):
    filler = "".join(f"v{number} = {number}\n" for number in range(50))
    with pytest.raises(EditRefused) as refusal:
        replaced("f", f"{filler}def total(items):\n\treturn sum(items)\n{filler}".encode(), search, "")
    assert "lines are 50-" in str(refusal.value)
    assert "def total(items):\n\treturn sum(items)" in str(refusal.value)
    assert "v20" not in str(refusal.value)


def test_the_nearest_lines_hold_no_secret():
    token = "ghp_" + "a1" * 18
    with pytest.raises(EditRefused, match="redacted") as refusal:
        replaced("f", f"name = 'the value'\ntoken = '{token}'\n".encode(), "name = 'the valve'", "")
    assert token not in str(refusal.value)


def test_only_an_empty_file_takes_an_empty_search():
    assert replaced("f", b"", "", "a\n") == b"a\n"
    with pytest.raises(EditRefused, match="empty"):
        replaced("f", b"a\n", "", "b")


PIECES = [
    b"\n",
    b"\r\n",
    b"\r",
    b"\t",
    b"\xe9",
    b"\xd6\xd0",
    "中".encode(),
    b"\\xe9",
    b"\\",
    *(b"%d" % n for n in range(9)),
]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.booleans(), st.lists(st.sampled_from(PIECES), min_size=1, max_size=25), st.data())
def test_any_piece_of_what_is_shown_works_as_search_text(bom, pieces, data):
    content = BOM_UTF8 * bom + b"".join(pieces)
    shown = display(content)
    start = data.draw(st.integers(0, len(shown) - 1))
    end = data.draw(st.integers(start + 1, len(shown)))
    search = shown[start:end]
    assume(shown.find(search) == shown.rfind(search))
    edited = replaced("f", content, search, search + "@")
    assert display(edited) == f"{shown[:end]}@{shown[end:]}"
    # A byte that was cut in two, or a line that spells one byte both ways, has no one right answer.
    if "\\" not in shown[max(end - 3, 0) : end] and b"\\xe9" not in content:
        assert edited.replace(b"@", b"") == content
