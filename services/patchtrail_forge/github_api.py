"""Where GitHub's API is, and what each request to it carries."""

from patchtrail_forge.rest_client import RestClient, TokenSource

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


def api_root(site: str) -> str:
    scheme, _, host = site.partition("://")
    return f"{scheme}://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{site}/api/v3"


def github_client(site: str, token: TokenSource) -> RestClient:
    return RestClient(api_root(site), token, _HEADERS, {"per_page": 100})
