import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.registry import ADAPTERS, parse_issue_url, parse_pull_url

PROJECT = "https://forge.test/team/app"


@pytest.mark.parametrize("adapter", ADAPTERS.values(), ids=ADAPTERS)
def test_each_adapter_reads_the_urls_that_it_builds(adapter):
    url = adapter.issue_url(PROJECT, 12)
    assert parse_issue_url(f"{url}/?from=mail#comment-3") == (PROJECT, 12, url)


def test_a_url_that_is_no_issues_is_refused():
    with pytest.raises(BadInput, match="not an issue's URL"):
        parse_issue_url(f"{PROJECT}/pull/12")


def test_gitlabs_urls_may_have_subgroups():
    nested = "https://forge.test/team/web/app"
    assert parse_issue_url(f"{nested}/-/work_items/7") == (nested, 7, f"{nested}/-/issues/7")
    assert parse_pull_url(f"{nested}/-/merge_requests/7/diffs#note_1") == (nested, 7)
