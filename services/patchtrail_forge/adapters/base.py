"""What all adapters have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import msgspec

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Topic
from patchtrail_forge.port import Account, Comment, WebhookEvent
from patchtrail_forge.rest_client import RestClient, TokenSource, ignoring_access_denied
from patchtrail_forge.tokens import token_source

Payload = dict[str, Any]


class JsonObject(msgspec.Struct, kw_only=True):
    """Fields that are not named are ignored."""


class RestForge(ABC):
    #: Each matches the URL of a page, with the project and the number as its groups.
    ISSUE_URL: ClassVar[re.Pattern[str]]
    PULL_URL: ClassVar[re.Pattern[str]]

    def __init__(self, account: Account, project: str) -> None:
        self._account, self._project, self._site = account, project, account.site.url
        self._token = token_source(account, project)
        self._api = self._client(self._token)

    @abstractmethod
    def _client(self, token: TokenSource) -> RestClient: ...

    @abstractmethod
    async def _login(self) -> str:
        """The name under which this account writes."""

    @abstractmethod
    async def _parse_event(self, headers: Mapping[str, str], payload: Payload) -> WebhookEvent | None: ...

    @abstractmethod
    async def comments(self, topic: Topic) -> list[Comment]: ...

    @abstractmethod
    async def add_comment(self, topic: Topic, body: str) -> None: ...

    @abstractmethod
    async def edit_comment(self, topic: Topic, comment: int, body: str) -> None: ...

    @abstractmethod
    async def may_write(self, login: str) -> bool: ...

    @classmethod
    def split_issue_url(cls, url: str) -> tuple[str, int] | None:
        return _split(cls.ISSUE_URL, url)

    @classmethod
    def split_pull_url(cls, url: str) -> tuple[str, int] | None:
        return _split(cls.PULL_URL, url)

    async def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookEvent | None:
        with reporting_bad_payload():
            return await self._parse_event(headers, msgspec.json.decode(body, type=Payload))

    async def own_comment(self, topic: Topic, mark: str) -> Comment | None:
        return await self._first_own(await self.comments(topic), mark)

    async def _first_own(self, comments: list[Comment], mark: str) -> Comment | None:
        marked = [comment for comment in comments if comment.body.startswith(mark)]
        # Anyone can write the mark, and could later rewrite a comment that was taken for ours.
        return next(iter(await self._own_among(marked)), None) if marked else None

    async def _own_among(self, comments: list[Comment]) -> list[Comment]:
        login = await self._login()
        return [comment for comment in comments if comment.author == login]

    async def own_review(self, pull: int, mark: str) -> Comment | None:
        """Where a forge has no review that can be rewritten, a comment stands for it."""
        return await self.own_comment(Topic(pull, is_pull=True), mark)

    async def put_review(self, pull: int, commit: str, body: str, earlier: Comment | None) -> None:
        topic = Topic(pull, is_pull=True)
        await (self.edit_comment(topic, earlier.id, body) if earlier else self.add_comment(topic, body))

    async def writers_among(self, comments: Sequence[Comment]) -> set[str]:
        with ignoring_access_denied():
            return {login for login in sorted({each.author for each in comments}) if await self.may_write(login)}
        return await self._members_among(comments)

    async def _members_among(self, comments: Sequence[Comment]) -> set[str]:
        return {comment.author for comment in comments if comment.by_member}

    def _name_of(self, project: str) -> str:
        """Such as `owner/name`."""
        return project.removeprefix(f"{self._site}/")


@contextmanager
def reporting_bad_payload() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise BadInput(f"The webhook cannot be read ({error}); set its content type to application/json.") from None


def _split(pattern: re.Pattern[str], url: str) -> tuple[str, int] | None:
    found = pattern.fullmatch(url)
    return (found[1], int(found[2])) if found else None
