"""What the operator allows a command. Nothing in a repository or a request can change it."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput

MB = 2**20
Positive = Annotated[int, msgspec.Meta(gt=0)]
Absolute = Annotated[str, msgspec.Meta(pattern="^/")]


class Policy(Value):
    backend: Literal["bwrap", "docker"] | None = None
    image: str = "python:3.13"
    memory_mb: Positive = 4096
    #: Threads count too, as they do for the kernel.
    processes: Positive = 2048
    disk_mb: Positive = 4096
    output_kb: Positive = 2048
    read_only: tuple[Absolute, ...] = ()
    network: bool = False
    docker_network: str = "bridge"
    commands: Positive = max(4, os.cpu_count() or 1)
    setup_timeout_s: Positive = 1800
    #: Host variables that a setup command gets as they are, secrets included.
    setup_variables: tuple[str, ...] = ()


def read_policy(variables: Mapping[str, str] = os.environ) -> Policy:
    fields: dict[str, Any] = {}
    for field in msgspec.structs.fields(Policy):
        name = "PATCHTRAIL_SANDBOX" if field.name == "backend" else f"PATCHTRAIL_SANDBOX_{field.name.upper()}"
        if text := variables.get(name):
            try:
                value = text.split(":") if field.default == () else text
                fields[field.name] = msgspec.convert(value, field.type, strict=False)
            except msgspec.ValidationError as error:
                raise BadInput(f"{name} cannot be {text!r} ({error}); correct it or unset it.") from None
    return Policy(**fields)
