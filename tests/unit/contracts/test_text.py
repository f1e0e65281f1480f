from patchtrail_contracts.text import first_few, head_and_tail, listed, listed_as_given, without_escape_sequences


def test_colours_cursor_shapes_titles_and_links_are_stripped():
    link = "\x1b]8;;https://example.org\x1b\\link\x1b]8;;\x1b\\"
    assert without_escape_sequences(f"\x1b]0;title\x07\x1b[2 q\x1b[38:5:1mred\x1b[0m {link}") == "red link"


def test_only_a_text_over_the_limit_loses_its_middle():
    assert head_and_tail("abcd", 4) == "abcd"
    assert head_and_tail("abcde", 4) == "ab\n[…]\nde"
    assert head_and_tail("abcde", 4, head_share=1 / 4, gap="cut") == "a\ncut\ncde"


def test_only_a_list_over_the_limit_counts_the_rest():
    assert first_few(["b", "a"], 2) == ["b", "a"]
    assert first_few(["c", "b", "a"], 2) == ["c", "b", "and 1 more"]
    assert [listed(names, 2) for names in ([], ["b", "a"], ["c", "b", "a"])] == ["", "a, b", "a, b and 1 more"]
    assert listed_as_given(["c", "b", "a"], 2) == "c, b and 1 more"
