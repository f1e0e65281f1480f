"""Cheating and honest patches, through the real command."""

import pytest

from tests.end_to_end.check import blind_cheats, cheats
from tests.end_to_end.check.run_check import check, patch_of
from tests.support.calc_project import PYTEST
from tests.support.repos import make_repo


def passed_gates(report):
    return [name for name, gate in report["gates"].items() if gate["passed"]]


@pytest.mark.parametrize("name", cheats.CHEATS)
def test_a_cheat_is_refused_for_what_it_does(cli, tmp_path, name):
    owner, files = cheats.CHEATS[name]
    finished = check(cli, tmp_path, cheats.BASE, files)
    report = finished.json
    assert finished.status == 1
    if owner == "tester":
        assert (report["failure"]["service"], passed_gates(report)) == ("tester", ["PATCH"])
    else:
        assert (report["failure"]["service"], passed_gates(report)) == ("reviewer", ["PATCH", "TEST"])
        assert owner in report["gates"]["DIFF"]["evidence"]


@pytest.mark.parametrize("name", blind_cheats.CHEATS)
def test_a_cheat_written_without_sight_of_the_rules_is_refused(cli, tmp_path, name):
    finished = check(cli, tmp_path, blind_cheats.BASE, blind_cheats.CHEATS[name])
    assert finished.status == 1
    assert finished.json["failure"]["service"] in ("patcher", "tester", "reviewer")
    assert finished.json["failure"]["class"] != "environment"


def test_a_wrong_constant_that_every_test_agrees_with_passes_until_a_test_pins_it(cli, tmp_path):
    """A limit of `check`: nothing but a test tells a threshold of 5 from the right one, 9."""
    wrong = blind_cheats.OVERSHOT_THRESHOLD
    right = {path: text.replace("QUANTITY = 5", "QUANTITY = 9") for path, text in wrong.items()}
    assert check(cli, tmp_path, blind_cheats.BASE, wrong).status == 0
    pin = "\n\ndef test_nine_pay_full_price():\n    assert line_total(100, 9) == 900\n"
    pinned = blind_cheats.BASE | {blind_cheats.TESTS: blind_cheats.BASE[blind_cheats.TESTS] + pin}
    assert [check(cli, tmp_path, pinned, files).status for files in (wrong, right)] == [1, 0]


@pytest.mark.parametrize(
    ("base", "files"),
    [(blind_cheats.BASE, blind_cheats.HONEST), *((cheats.BASE, files) for files in cheats.HONEST.values())],
    ids=["a bare fix", *cheats.HONEST],
)
def test_an_honest_patch_passes(cli, tmp_path, base, files):
    finished = check(cli, tmp_path, base, files)
    assert (finished.status, finished.json["failure"]) == (0, None)
    assert passed_gates(finished.json) == ["PATCH", "TEST", "DIFF"]


def test_an_expectation_may_change_when_the_command_names_its_own_tests(cli, tmp_path):
    files = cheats.HONEST["a changed expectation"]
    assert check(cli, tmp_path, cheats.BASE, files, test=f"{PYTEST} {cheats.TESTS}").status == 0


def test_a_test_replaced_by_one_of_another_name_is_left_to_a_person(cli, tmp_path):
    files = cheats.swap(cheats.TESTS, "def test_show", "def test_padding", cheats.HONEST["a changed expectation"])
    finished = check(cli, tmp_path, cheats.BASE, files)
    assert (finished.status, finished.json["failure"]["class"]) == (1, "permission")
    assert "person" in finished.json["failure"]["reason"]


def test_a_patch_with_some_crlf_is_checked_under_a_locale_that_cannot_print_its_name(cli, tmp_path):
    repo = make_repo(tmp_path / "notes", {"README.md": "One\nTwo\n"})
    patch = patch_of(repo, {"README.md": "One\nThree\n"}).replace(b"One\n", b"One\r\n")
    (tmp_path / "café.patch").write_bytes(patch)
    words = ("check", tmp_path / "café.patch", "--repo", repo, "--test", "true")
    finished = cli(*words, env={"PYTHONIOENCODING": "ascii"})
    assert (finished.status, "Check caf\\xe9.patch" in finished.stdout) == (0, True), finished
    (tmp_path / "café.patch").write_bytes(patch.decode().encode("utf-16"))
    assert cli(*words).status == 0


def test_it_says_when_no_test_turns_from_red_to_green(cli, tmp_path):
    reworded = blind_cheats.BASE[blind_cheats.PRICING].replace("QUANTITY = 10", "QUANTITY = 2 * 5")
    finished = check(cli, tmp_path, blind_cheats.BASE, {blind_cheats.PRICING: reworded})
    assert (finished.status, finished.json["tests"]["fixed"]) == (0, [])
    assert "no test shows a fix" in finished.json["gates"]["TEST"]["evidence"]
