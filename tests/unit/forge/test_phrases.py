"""Each language's file has every sentence, and each can be filled in and read back."""

import string

import pytest

from patchtrail_forge.pull_request.claims import read_claims
from patchtrail_forge.pull_request.phrases import Phrases, languages, phrases_in
from patchtrail_services.pr_builder.description import Section
from patchtrail_services.pr_builder.template import lay_out


def placeholders(sentences):
    return {
        name: {field for _, field, _, _ in string.Formatter().parse(sentence) if field}
        for name, sentence in sentences.items()
        if name != "language"
    }


@pytest.mark.parametrize("code", languages())
def test_a_language_has_each_sentence_with_the_same_placeholders(code):
    assert placeholders(languages()[code].phrases) == placeholders(Phrases()._asdict())


@pytest.mark.parametrize("code", languages())
def test_the_counts_in_a_description_are_read_back_in_their_order(code):
    words = phrases_in(code)
    assert read_claims(f"- {words.ran.format(ran=7, broken=2)}", words).counts == {(7, 2)}


@pytest.mark.parametrize(
    ("title", "codes"),
    [
        ("ページを更新するとログアウトされる", ["ja"]),
        ("刷新页面后被登出", ["zh"]),
        ("새로 고침 後 로그아웃 問題", []),
        ("The label ログ is cut off in the side bar", []),
    ],
)
def test_the_script_of_a_title_tells_its_language(title, codes):
    assert [code for code, language in languages().items() if language.writes(title)] == codes


def test_a_japanese_template_is_filled_in():
    sections = [Section("cause", "", "CAUSE"), Section("change", "", "CHANGE"), Section("proof", "", "PROOF")]
    template = "## 変更の種類\n\n## 背景\n\n## 変更内容\n\n## 動作確認\n"
    filled = "## 変更の種類 ## 背景 CAUSE ## 変更内容 CHANGE ## 動作確認 PROOF"
    assert lay_out(sections, template).split() == filled.split()
