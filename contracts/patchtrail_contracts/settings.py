"""What a run was asked to do, and within which limits. Recorded once, when it starts."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from patchtrail_contracts.base import Blob, Value
from patchtrail_contracts.branch_names import DEFAULT_BRANCH_NAME
from patchtrail_contracts.providers import COMPATIBLE, VENDORS, split_name
from patchtrail_contracts.rule_names import flag_name
from patchtrail_contracts.variables import Variable

# The upper bounds keep out infinity, which JSON cannot store.
Positive = Annotated[float, msgspec.Meta(gt=0, le=10**9)]
Count = Annotated[int, msgspec.Meta(gt=0, le=10**15)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=10**9)]
Effort = Literal["none", "low", "medium", "high", "xhigh"]
DeliveryMode = Literal["branch", "in_place", "pull_request", "none"]
CommitStyle = Literal["history", "conventional", "plain"]
NameAndEmail = Annotated[str, msgspec.Meta(pattern=r"^\w[^<>\x00-\x1f]* <[^<>\x00-\x20]+@[\w.-]+>$")]

DEFAULT_BUDGET_USD = 10
#: The settings that shape the commit and its branch.
COMMIT_RULES = ("branch_name", "sign_off", "commit_style")


class Price(Value):
    """US dollars per million tokens."""

    input: Dollars
    output: Dollars
    cached_input: Dollars | None = None
    cache_write: Dollars | None = None


class Settings(Value):
    """The keys of `patchtrail.toml`; `docs/settings.md` explains each."""

    test: str | None = None
    setup: str | None = None
    build: str | None = None
    format: str | None = None
    lint: str | None = None
    budget_usd: Positive | None = DEFAULT_BUDGET_USD
    max_tokens: Count = 1_000_000
    max_iterations: Count = 4
    max_minutes: Positive = 120
    test_timeout_s: Positive = 600
    suite_budget_s: Positive = 3600
    max_changed_lines: Count = 800
    rollback_on_failure: bool = True
    protected: tuple[str, ...] = ()
    use_memory: bool = True
    branch_name: str = DEFAULT_BRANCH_NAME
    #: If it is not given, a run takes the checkout's `format.signOff`.
    sign_off: bool | None = None
    commit_style: CommitStyle = "history"
    #: The author of commits where no checkout names one.
    bot_author: NameAndEmail | None = None
    challenge: Literal["off", "low", "medium", "high"] = "medium"
    draft: bool = False
    #: The rules that a person has allowed. Like every setting, they never come from the patch.
    #: PATCHTRAIL_ALLOW is taken: it lists what a shared gateway may read.
    allow: Annotated[tuple[str, ...], Variable(name="PATCHTRAIL_ALLOW_RULES")] = ()

    def allows(self, rule: str) -> bool:
        return flag_name(rule) in self.allow


class ModelServer(Value):
    url: str
    #: The key is never recorded, only that there was one.
    needs_key: bool = False
    region: str | None = None


class ModelEndpoint(NamedTuple):
    #: Whose variables lead to the server, and whose API it is spoken to in.
    provider: str
    api: str
    #: The provider's own name for the model.
    name: str
    server: ModelServer


class ModelChoice(Value):
    """Which models answer. A name may begin with its provider, as in `anthropic:NAME`."""

    #: With `needs_key`, the main model's server, and that of any provider which `servers` lacks.
    base_url: str
    name: str
    by_service: dict[str, str] = {}
    prices: dict[str, Price] = {}
    needs_key: bool = False
    #: By provider.
    servers: dict[str, ModelServer] = {}
    #: How much a model reasons, and how many tokens a reply may have. By default, what suits the model.
    effort: Effort | None = None
    output_limit: Count | None = None
    #: The server is the demo's, which plays back recorded replies.
    recorded: bool = False

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.by_service.values()]))

    def name_for(self, service: str) -> str:
        return self.by_service.get(service, self.name)

    def endpoint(self, name: str) -> ModelEndpoint:
        provider, own_name = split_name(name)
        server = self.servers.get(provider) or ModelServer(self.base_url, self.needs_key)
        # At these addresses plain chat completions would get no tools, or no cache.
        vendors = {VENDORS[vendor].url: vendor for vendor in ("openai", "openrouter")}
        api = vendors.get(server.url, provider) if provider == COMPATIBLE else provider
        return ModelEndpoint(provider, api, own_name, server)


class Identity(Value):
    name: str
    email: str


#: The author where no checkout names one, unless the setting `bot_author` does.
DEFAULT_AUTHOR = Identity("Patchtrail", "patchtrail@localhost")


class Snapshot(Value):
    """Where a run starts. `tree` is the commit's own, or the working tree's for an in-place run."""

    commit: str
    tree: str
    branch: str | None = None
    #: Uncommitted files that the run does not see. Of an in-place run, those that look like secrets.
    left_out: tuple[str, ...] = ()
    #: Whether the checkout has `commit.gpgsign` set.
    signs: bool = False
    #: Recent commits and tags, where the sandbox has no checkout to read them from.
    history: Blob | None = None
    #: The commit and the stored tree of each submodule that was downloaded with it.
    submodules: tuple[tuple[str, str], ...] = ()


class Topic(Value):
    """An issue or a pull request. The number alone does not say which, because GitLab counts them apart."""

    number: int
    is_pull: bool = False


class Site(Value):
    """A forge: the name of its adapter, and the address of its pages."""

    kind: str
    url: str

    def reference(self, topic: Topic) -> str:
        """How text in the same repository refers to it."""
        return f"{'!' if topic.is_pull and self.kind == 'gitlab' else '#'}{topic.number}"


class Target(Value):
    """Where a pull request goes."""

    site: Site
    project: str
    #: The branch that the run starts from: the pull request's base or, for a follow-up, its head.
    branch: str
    issue: int | None = None
    #: The pull request that a follow-up adds to.
    pull: int | None = None
    #: Whether the checkout that the first run started from signs its commits.
    signed: bool = False
    #: The repository that holds the pull request's branch, if that is not `project`.
    fork: str | None = None

    @property
    def source(self) -> str:
        """The repository that is pushed to."""
        return self.fork or self.project

    @property
    def topic(self) -> Topic | None:
        """Which issue or pull request carries the status comment."""
        return Topic(self.issue) if self.issue else Topic(self.pull, is_pull=True) if self.pull else None

    @property
    def thread(self) -> str | None:
        """The name under which the runs of that topic are tracked."""
        return self.site.reference(self.topic) if self.topic else None


class JudgedPull(Value):
    """The pull request on which a check or a review posts its verdict."""

    site: Site
    project: str
    number: int
    head: str


class Delivery(Value):
    """Where a run's result goes."""

    mode: DeliveryMode
    #: The checkout is not on the services' host, so the CLI that follows the run does the writing.
    by_client: bool = False
    target: Target | None = None
    posts_to: JudgedPull | None = None
