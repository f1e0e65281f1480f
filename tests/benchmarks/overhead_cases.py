"""The two small jobs that `overhead.py` gives to every tool: one edit to the code, and one new test."""

import shutil
from pathlib import Path
from typing import NamedTuple

from patchtrail import demo
from tests.support.scripts import call, node, plan, reply, script


class Case(NamedTuple):
    name: str
    repo: Path
    issue: str
    test: str
    #: Patchtrail's model replies. The other tools are given the edits that these hold.
    script: dict

    @property
    def edits(self):
        calls = [one for replies in self.script.values() for answer in replies for one in answer["calls"]]
        return [(one["path"], one["search"], one["text"]) for one in calls if one["tool"] == "edit"]


def tiny(folder):
    test = "python3 -m unittest tests.test_pages"
    return Case("tiny", demo.create_repository(folder), demo.ISSUE.read_text(), test, script())


def django(folder, checkout):
    """A made-up feature. `checkout` is a clone of Django 4.2 or so, with a `.venv` that can run its tests."""
    shutil.copytree(checkout, folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    code, tests = "django/utils/lorem_ipsum.py", "tests/utils_tests/test_lorem_ipsum.py"
    issue = "lorem_ipsum.words() should take a separator\n\nI need `words(2, separator='-')` to give `lorem-ipsum`."
    anchor = "    def test_negative_words(self):\n"
    test = '    def test_separator(self):\n        self.assertEqual(words(2, separator="-"), "lorem-ipsum")\n\n'
    hypothesis = {
        "claim": "words() always joins with a space.",
        "evidence": [f"{code}::words"],
        "check": f"grep -n '\" \".join(word_list)' {code}",
    }
    analysis = call(
        "submit",
        kind="feature",
        symptom="words() cannot join with anything but a space.",
        trigger="Calling words() with a separator.",
        scope=["lorem_ipsum", "words"],
        criteria=["words(2, separator='-') gives lorem-ipsum."],
        risk="low",
    )
    diagnosis = call("submit", tests=[f"{tests}::LoremIpsumTests::test_separator"], hypotheses=[hypothesis])
    signature = "def words(count, common=True"
    replies = script(
        analyze=[reply(analysis)],
        diagnose=[reply(call("edit", path=tests, search=anchor, text=test + anchor), diagnosis)],
        plan=plan(node(code)),
        code=[
            reply(
                call("edit", path=code, search=f"{signature}):\n", text=f'{signature}, separator=" "):\n'),
                call(
                    "edit",
                    path=code,
                    search='    return " ".join(word_list)',
                    text="    return separator.join(word_list)",
                ),
                call("submit", summary="words() takes a separator."),
            )
        ],
    )
    command = 'PYTHONPATH="$PWD" python tests/runtests.py --parallel 1 utils_tests.test_lorem_ipsum'
    return Case("django", folder, issue, command, replies)
