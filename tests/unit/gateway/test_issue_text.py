"""The model gets what a reader of the rendered issue sees."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from patchtrail_gateway.issues import make_issue, visible

SHOWN_AS_TYPED = [
    "The parser stops at <!-- and loses the rest.\n\nExpected: no loss.",
    "Try this:\n\n    <!-- indented -->\n    <div hidden>\n\nIt fails.",
    "`<!-- inline -->` and ``a ` <!-- b -->``",
    "````html\n```\n<!-- fenced -->\n```\n````",
    "- one\n  ```html\n  <!-- in a list -->\n  ```\n- two [x]",
    "> quoted `a[0]`\n> and more\n\n1. first\n2. second",
    "\\<!-- escaped --> and \\[x]",
    'Traceback:\n  File "a.py", line 1, in <module>\n    x = a[0] * __init__ * 2\nList<String> if a < b && c > d',
    "Run it in /home/<name> with (?P<days>.*), and see the <label>.",
    "# Heading [1]\n\nSee [the docs](https://example.com/a#b) and https://example.com/c?d=1&e=2",
    "| a | b |\n| --- | --- |\n| 1 | 2 |",
    "A claim.[^1]\n\n[^1]: Its source, in words.",
]
HIDDEN = [
    "<!-- SECRET -->",
    "a<!-- two\nSECRET lines -->b",
    "<!-- never closed\n\nSECRET",
    "<div>\n<!--\n\nSECRET\n\n</div>",
    "<!-- a -- > SECRET -->",
    "[//]: # (SECRET)",
    "[SECRET]: <> 'x'",
    '> [x]: #\n>   "SECRET"',
    "- [x]: # (SECRET)",
    "![SECRET](a.png)",
    '![a][r]\n\n[r]: a.png "SECRET"',
    '<img alt="SECRET" src="a.png">',
    '[a](https://example.com "SECRET")',
    "[](https://example.com/SECRET)",
    "[a](<do SECRET things>)",
    '<span title="SECRET" data-x=SECRET>a</span>',
    '<div title="a\n\nSECRET\n\n">',
    "<div hidden><div>a</div>\n\nSECRET\n\n</div>",
    '<span style="display: none">SECRET</span>',
    "<script>SECRET</script>",
    "<?x SECRET ?>",
    "<![CDATA[ SECRET ]]>",
    "<!X SECRET>",
    "a <SECRET> b",
    "```python SECRET\ncode\n```",
    "| a |\n| - |\n| b | SECRET |",
    "[^unused]: SECRET words here",
    "`a\n\n<!-- SECRET -->`",
    "\\`<!-- SECRET -->`",
]


@pytest.mark.parametrize("text", SHOWN_AS_TYPED)
def test_what_shows_stays_as_it_was_typed(text):
    assert visible(text) == text


@pytest.mark.parametrize("text", HIDDEN)
def test_what_does_not_show_is_dropped(text):
    seen = visible(f"Before.\n\n{text}")
    assert seen.startswith("Before.") and "SECRET" not in seen


def test_the_text_around_and_inside_markup_stays():
    text = "a<!-- x -->b\n\n[//]: # (x)\n\n<details><summary>Log</summary>\n\n<pre>&lt;div&gt;</pre>\n</details>\n\nEnd"
    assert visible(text).split() == ["ab", "Log", "<div>", "End"]


def test_a_row_of_tags_cannot_spell_a_sentence():
    assert visible("a <delete> <the><tests> <b>c</b>").split() == ["a", "<delete>", "c"]


def test_invisible_characters_are_dropped_however_they_are_written():
    assert visible("a\U000e0041b&#xE0042;c\u200b\u200c\u200bd 👩\u200d💻") == "abcd 👩\u200d💻"


def test_a_title_is_plain_text():
    assert make_issue("Crash on <!-- in <b>", "Body").text == "Crash on <!-- in <b>\n\nBody"
    assert make_issue("", "# Crash on <!-- in a page\n\nBody").text == "Crash on <!-- in a page\n\nBody"


def test_a_word_is_kept_exactly_if_a_renderer_shows_it():
    pieces = ["\n", "\n\n", "    ", "> ", "- ", "# ", "`", "\n```\n", "<!-- ", " -->", "\\", "[//]: # (", ")", "*"]
    for seed in range(1500):
        pick = random.Random(seed)
        text = "".join(f"{pick.choice(pieces)}{f'w{n}w' * pick.randint(0, 1)}" for n in range(12))
        first, *commented = MarkdownIt().render(text).split("<!--")
        page = first + "".join(part.partition("-->")[2] for part in commented)
        seen, page = visible(text), re.sub(r'title="[^"]*"', "", page)
        assert [f"w{n}w" in seen for n in range(12)] == [f"w{n}w" in page for n in range(12)], text
