import re

import pytest
import tree_sitter

from patchtrail_code.languages import LANGUAGES
from patchtrail_code.languages.conventions import Patterns, merged


def test_merged_patterns_match_what_any_language_does_and_nothing_else():
    parts = [Patterns(skip="xit", receivers=("this",)), Patterns(), Patterns(skip="@skip", receivers=("self", "this"))]
    union = merged(Patterns, parts)
    assert re.findall(union.skip, "xit, it and @skip") == ["xit", "@skip"]
    assert union.receivers == ("this", "self")
    assert not re.search(union.network, "a pattern that no language gives")


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.name)
def test_every_node_type_that_a_language_names_is_in_its_grammar(language):
    grammar = tree_sitter.Language(language.grammar())
    known = {grammar.node_kind_for_id(number) for number in range(grammar.node_kind_count)}
    matches = {"anonymous_functions": str.endswith, "literals": str.endswith, "imports": str.startswith}
    unknown = [
        name
        for field, names in vars(language.nodes).items()
        for name in names
        if not any(matches.get(field, str.__eq__)(kind, name) for kind in known if kind)
    ]
    assert unknown == []
