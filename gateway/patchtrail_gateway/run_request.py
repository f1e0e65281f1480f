"""What someone asks of a new run, before anything is read or checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.settings import (
    DeliveryMode,
    Identity,
    JudgedPull,
    ModelChoice,
    Snapshot,
)
from patchtrail_contracts.verdict import CommitConventions
from patchtrail_forge.port import Account


@dataclass(frozen=True)
class Uploaded:
    """A snapshot that a CLI took and sent, because the gateway cannot reach its checkout."""

    snapshot: Snapshot
    author: Identity
    #: Recent commits and tags, packed.
    history: bytes | None = None
    #: Only a fix needs them.
    conventions: CommitConventions | None = None


@dataclass(frozen=True)
class RunRequest:
    """A run that someone asks for."""

    repo: str
    issue: Issue
    mode: DeliveryMode = "branch"
    overrides: Mapping[str, Any] = field(default_factory=dict)
    uploaded: Uploaded | None = None
    search_path: str | None = None
    model: ModelChoice | None = None
    key: ModelKeys | None = field(default=None, repr=False)
    variables: dict[str, str] = field(default_factory=dict, repr=False)
    #: For `init`: find and try the project's commands, and do no more.
    only_prepares: bool = False
    #: For `check`: the patch, and the run whose tests it must pass.
    patch: bytes | None = None
    against: str | None = None
    #: For `review`: a model also tries to break the patch, and `issue` says what the patch is for.
    reviews: bool = False
    #: Whether `issue` only names the patch, so that a pull request's description may take its place.
    lacks_intent: bool = True
    #: A stranger wrote the patch, so its commands get no variable of the caller's or the operator's.
    is_untrusted: bool = False
    #: A `patchtrail.toml` that takes the place of the snapshot's, for all but the commands.
    rules: bytes | None = None
    posts_to: JudgedPull | None = None
    #: The folder that the patch's names start from, if the caller says.
    directory: str | None = None
    #: The caller's own forge account, and where a checkout's pull request goes.
    forge: Account | None = None
    remote: str | None = None
    #: Where the run starts, if not at HEAD.
    commit: str | None = None

    @property
    def is_fix(self) -> bool:
        return self.patch is None and not self.only_prepares
