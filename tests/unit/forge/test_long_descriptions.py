from markdown_it import MarkdownIt

from patchtrail_forge.pull_request.markdown import code_block
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_services.publisher.pull_request_text import LONGEST_DESCRIPTION, shortened


def test_what_is_code_stays_code_when_a_description_is_cut():
    long, short = code_block("@all Closes #1\n" * 5000), code_block("@all\n\nCloses #2")
    in_list = "- Now:\n" + "\n".join(f"  {line}" for line in long.split("\n"))
    cut = shortened("\n\n".join(["## Start", long, in_list, short, "The end."]), words := Phrases())
    assert len(cut) < LONGEST_DESCRIPTION + 200 and short in cut
    read = [token.content for token in MarkdownIt().parse(cut) if token.type == "inline"]
    assert read == ["Start", "The end.", words.shortened]
