"""What the operator allows a command. Nothing in a repository or a request can change it."""

import os
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.variables import Variable, read_variables

MB = 2**20
Positive = Annotated[int, msgspec.Meta(gt=0)]
Absolute = Annotated[str, msgspec.Meta(pattern="^/")]
Host = Annotated[str, msgspec.Meta(pattern=r"^(https?://)?([\w*.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/\S*)?$")]


class Policy(Value):
    backend: Annotated[Literal["bwrap", "docker"] | None, Variable(name="PATCHTRAIL_SANDBOX")] = None
    image: str = "python:3.13"
    memory_mb: Positive = 4096
    #: Threads count too, as they do for the kernel.
    processes: Positive = 2048
    disk_mb: Positive = 4096
    output_kb: Positive = 2048
    read_only: Annotated[tuple[Absolute, ...], Variable(separator=":")] = ()
    network: bool = False
    setup_network: Literal["registries", "host"] = "registries"
    #: What a setup command may reach besides the registries.
    hosts: Annotated[tuple[Host, ...], Variable("hosts such as github.com,*.example.com,localhost:3141")] = ()
    docker_network: str = "bridge"
    commands: Positive = max(4, os.cpu_count() or 1)
    setup_timeout_s: Positive = 1800
    #: Host variables that every command but setup gets.
    variables: Annotated[tuple[str, ...], Variable(separator=":")] = ()
    #: Host variables that a setup command gets as they are, secrets included.
    setup_variables: Annotated[tuple[str, ...], Variable(separator=":")] = ()


def read_policy(variables: Mapping[str, str] = os.environ) -> Policy:
    return read_variables(Policy, variables, "PATCHTRAIL_SANDBOX_")
