"""GitHub: github.com, Enterprise Cloud and Enterprise Server."""

import re
from urllib.parse import quote

import msgspec

from patchtrail_forge.adapters import github_json
from patchtrail_forge.adapters.github_like import GitHubLike, Payload
from patchtrail_forge.attachments import NOT_AN_ATTACHMENT, download
from patchtrail_forge.port import Account, CheckFailed, Comment, ForgeError, Labelled, Pull, WebhookEvent
from patchtrail_forge.rest_client import RestClient, ignoring_access_denied

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_ATTACHMENT = re.compile(
    r"/(?:user-attachments/assets|\w[\w-]*/(?!\.\.?/)[\w.-]+/assets/\d+|storage/user/\d+/files)/[0-9a-f-]{36}"
)


class _Rule(github_json.JsonObject):
    type: str


class _EnabledFlag(github_json.JsonObject):
    enabled: bool


def api_root(site: str) -> str:
    scheme, _, host = site.partition("://")
    return f"{scheme}://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{site}/api/v3"


def _storage_of(site: str) -> re.Pattern[str]:
    """Where uploads are served from: older ones are named there, and newer ones redirect there."""
    if site == "https://github.com":
        return re.compile(
            r"https://(?:(?:private-)?user-images\.githubusercontent\.com"
            r"|github-production-user-asset-6210df\.s3\.amazonaws\.com)/"
        )
    return re.compile(re.escape(site.replace("://", "://media.", 1)) + "/")


class GitHub(GitHubLike):
    def __init__(self, account: Account, project: str) -> None:
        super().__init__(
            account, project, RestClient(api_root(account.site.url), account.token, _HEADERS, {"per_page": 100})
        )

    async def _parse_event(self, event: str, action: str | None, payload: Payload) -> WebhookEvent | None:
        match event, action:
            case "issues", "labeled":
                issue, label = payload["issue"], payload["label"]["name"]
                return Labelled(f"label/{issue['updated_at']}", issue["number"], payload["sender"]["login"], label)
            # A lone comment on a line is a review too, so its own event is not needed.
            case "pull_request_review", "submitted" if payload["review"]["state"].lower() != "approved":
                review = msgspec.convert(payload["review"], github_json.Review)
                return await self._review(int(payload["pull_request"]["number"]), review)
            case "check_run", "completed" if payload["check_run"]["conclusion"] in ("failure", "timed_out"):
                check = payload["check_run"]
                return CheckFailed(f"check/{check['id']}", check["head_sha"], await self._check_output(check))
        return await super()._parse_event(event, action, payload)

    async def _check_output(self, check: Payload) -> str:
        told = [f"{check['name']}: {check['conclusion']}", *map(check["output"].get, ("title", "summary", "text"))]
        if check["output"].get("annotations_count"):
            notes = await self._api.get_all_pages(
                f"{self._repo}/check-runs/{int(check['id'])}/annotations", dict[str, object]
            )
            told += [f"{note['path']}:{note['start_line']}: {note['message']}" for note in notes]
        return "\n\n".join(filter(None, told))

    async def _own_among(self, comments: list[Comment]) -> list[Comment]:
        try:
            return await super()._own_among(comments)
        except ForgeError as error:
            if error.status != 403:
                raise
            return [comment for comment in comments if comment.by_bot]  # An app's token has no user.

    async def attachment(self, address: str, limit: int) -> bytes:
        site = self._account.site.url
        storage = _storage_of(site)
        on_site = address.startswith(f"{site}/") and _ATTACHMENT.fullmatch(address.removeprefix(site))
        if not (on_site or storage.match(address)):
            raise ForgeError(NOT_AN_ATTACHMENT)
        return await download(address, self._account, limit, storage)

    async def accepts_pulls(self) -> bool:
        # `permissions` describes the user and not the token, so the token is checked by the trial push.
        repository = await self._api.call("GET", self._repo, github_json.Repository)
        return repository.has_pull_requests and not repository.archived

    async def demands_signatures(self, branch: str) -> bool:
        """Anyone may read rulesets, but only an administrator the older branch protection."""
        name = quote(branch, safe="")
        with ignoring_access_denied():
            rules = await self._api.get_all_pages(f"{self._repo}/rules/branches/{name}", _Rule)
            if any(rule.type == "required_signatures" for rule in rules):
                return True
        with ignoring_access_denied():
            path = f"{self._repo}/branches/{name}/protection/required_signatures"
            return (await self._api.call("GET", path, _EnabledFlag)).enabled
        return False

    async def pull_from(self, branch: str, base: str) -> Pull | None:
        owner = self._project.split("/")[-2]
        return next(iter(await self._pulls(state="all", head=f"{owner}:{branch}")), None)
