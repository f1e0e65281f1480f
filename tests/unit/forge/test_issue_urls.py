import pytest

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.registry import ADAPTERS, parse_issue_url

PROJECT = "https://forge.test/team/app"


@pytest.mark.parametrize("adapter", ADAPTERS.values(), ids=ADAPTERS)
def test_each_adapter_reads_the_urls_that_it_builds(adapter):
    url = adapter.issue_url(PROJECT, 12)
    assert parse_issue_url(f"{url}/?from=mail#comment-3") == (PROJECT, 12, url)


def test_a_url_that_is_no_issues_is_refused():
    with pytest.raises(BadInput, match="not an issue's URL"):
        parse_issue_url(f"{PROJECT}/pull/12")


def test_another_shape_of_url_needs_only_its_adapter(monkeypatch):
    class Dashed:
        @staticmethod
        def issue_url(project, number):
            return f"{project}/-/issues/{number}"

        @staticmethod
        def split_issue_url(url):
            project, found, number = url.partition("/-/issues/")
            return (project, int(number)) if found else None

    monkeypatch.setitem(ADAPTERS, "dashed", Dashed)
    for url in (f"{PROJECT}/-/issues/7", f"{PROJECT}/issues/7"):
        assert parse_issue_url(url) == (PROJECT, 7, url)
