"""Reading a file of issues."""

import json

import pytest

from patchtrail.bench.rows import Row, read_rows
from patchtrail_contracts.errors import BadInput

FIRST = {"instance_id": "a__b-1", "repo": "a/b", "base_commit": "0" * 40, "problem_statement": "Café\u2028fails."}
SECOND = FIRST | {"instance_id": "a__b-2", "test": "pytest"}
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in (FIRST, SECOND))


def read(tmp_path, text):
    (tmp_path / "rows").write_bytes(text.encode())
    return read_rows(str(tmp_path / "rows"))


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        LINES.rstrip(),
        json.dumps([FIRST, SECOND], indent=2),
        json.dumps(FIRST, indent=2) + json.dumps(SECOND, indent=2),
        json.dumps([FIRST | {"test": None, "setup": "", "repo": " a/b ", "patch": "diff"}, SECOND]),
        LINES.replace('"test"', '"test_command"'),
    ],
)
def test_rows_are_the_same_however_they_are_saved(tmp_path, text):
    assert read(tmp_path, text) == [Row(**FIRST), Row(**SECOND)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[]", "has no rows"),
        (LINES + '{"instance_id": ', "line 3"),
        (LINES + LINES, "Row 3 .* repeats the instance_id a__b-1"),
        (LINES.replace("base_commit", "commit"), "Row 1 .* missing required field `base_commit`"),
        (json.dumps(FIRST | {"instance_id": "../up"}), "instance_id"),
        (json.dumps(FIRST | {"base_commit": "--all"}), "base_commit"),
        (json.dumps(FIRST | {"problem_statement": "\ud800"}), "surrogates"),
        ("[1]", "Expected `object`"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, text, said):
    with pytest.raises(BadInput, match=said):
        read(tmp_path, text)


def test_a_repository_is_on_the_forge_unless_a_folder_has_its_name(tmp_path):
    def place(repo):
        return Row(**FIRST | {"repo": repo}).place(tmp_path, "https://forge.test")

    (tmp_path / "clones/b").mkdir(parents=True)
    assert place("a/b") == "https://forge.test/a/b"
    assert place("clones/b") == place(str(tmp_path / "clones/b")) == str(tmp_path / "clones/b")
    assert place("../b") == f"{tmp_path}/../b"
    assert place("git@forge.test:a/c.git") == "https://forge.test/a/c.git"
