"""Commands in Docker, each in a new container on a private copy of the workspace."""

import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from itertools import product
from pathlib import Path
from threading import Event
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound
from docker.models.containers import Container
from docker.types import LogConfig
from docker.types import Mount as Bind
from docker.utils.socket import next_frame_header, read_exactly

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import Limit, Outcome
from patchtrail_sandbox import folders
from patchtrail_sandbox.backends import common
from patchtrail_sandbox.plan import RUN, SYSTEM_PATH, TOOL_CACHES, WRITABLE, Mount, Plan
from patchtrail_sandbox.policy import MB, Policy

LABEL = "patchtrail.sandbox"
_NOBODY = 65534
# The runner holds the container's input open, so its end means that the runner has died.
_FIRST_PROCESS = f"exec 3<&0; (read -r _ <&3; kill -9 -1) & exec sh {common.START} 3<&-"


class Docker:
    name = "docker"
    runs_host_programs = sys.platform == "linux"

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._user = (os.getuid(), os.getgid()) if os.getuid() else (_NOBODY, _NOBODY)
        try:
            self._client = docker.from_env(max_pool_size=2 * policy.commands + 2)
            image = self._client.images.get(policy.image)
            # What a killed runner left behind.
            self._client.containers.prune({"label": LABEL, "until": "24h"})
        except ImageNotFound:
            raise BadInput(
                f"Docker has no image {policy.image}; pull it, or name another in PATCHTRAIL_SANDBOX_IMAGE."
            ) from None
        except (DockerException, OSError):
            raise BadInput("No Docker engine answers; start one, or point DOCKER_HOST at its socket.") from None
        settings = dict(setting.partition("=")[::2] for setting in (image.attrs.get("Config") or {}).get("Env") or ())
        self._path = settings["PATH"].split(":") if "PATH" in settings else SYSTEM_PATH

    def run(self, plan: Plan, cancelled: Event) -> Outcome:
        with ExitStack() as stack:
            private = Path(tempfile.mkdtemp(prefix="patchtrail-")).resolve()
            stack.callback(folders.remove, private)
            mounts = self._lay_out(plan, private)
            try:
                return self._follow(self._create(plan, mounts, stack), plan, mounts, cancelled, stack)
            except APIError as error:
                raise BadInput(
                    f"Docker cannot run the sandbox ({error.explanation}); "
                    "use an engine on this machine, and an image that has sh and tar."
                ) from None

    def _lay_out(self, plan: Plan, private: Path) -> list[Mount]:
        """Make the container's writable folders under `private`, and say what goes where."""
        bound = plan.view.bound()
        covered = {private / mount.target[1:] for mount in bound}
        own = [Mount(private / name[1:], name, "write") for name in WRITABLE if private / name[1:] not in covered]
        for mount in own:
            mount.source.mkdir(parents=True)
            for layer in reversed(plan.view.layers(mount.target)):
                folders.fill(mount.source, layer, covered)
        common.write_start_files(plan, private / RUN[1:])
        for path, text in common.accounts(*self._user).items():
            (file := private / Path(path).name).write_text(text)
            bound.append(Mount(file, path))
        for mount, name in product([mount for mount in bound if mount.access == "cache"], TOOL_CACHES):
            if (mount.source / name).is_dir() and folders.is_direct(mount.source, name):
                own.append(Mount(Path(tempfile.mkdtemp(dir=private)), f"{mount.target}/{name}", "write"))
        mounts = own + [mount for mount in bound if mount.source.exists()]
        # A read-only root takes no links, so an alias repeats the mounts of the folder that it stands for.
        for alias, folder in plan.view.aliases.items():
            for mount in list(mounts):
                if folders.is_under(mount.target, folder):
                    mounts.append(mount.replace(target=alias + mount.target.removeprefix(folder)))
                elif folders.is_under(folder, mount.target):
                    mounts.append(Mount(mount.source / os.path.relpath(folder, mount.target), alias, mount.access))
        # Left to the engine, these mount points would belong to root.
        for mount in mounts:
            if mount.source.is_dir() and folders.is_direct(private, mount.target[1:]):
                (private / mount.target[1:]).mkdir(parents=True, exist_ok=True)
        if os.getuid() == 0:
            for source in {mount.source for mount in mounts if mount.access == "write"}:
                for owned in (source, *folders.walk(source)):
                    os.lchown(owned, *self._user)
        return mounts

    def _create(self, plan: Plan, mounts: list[Mount], stack: ExitStack) -> Container:
        container = self._client.containers.create(
            self._policy.image,
            entrypoint=["/bin/sh", "-c", _FIRST_PROCESS],
            environment=common.variables(plan, self._path),
            mounts=[Bind(mount.target, str(mount.source), "bind", mount.access != "write") for mount in mounts],
            user="{}:{}".format(*self._user),
            hostname=common.HOSTNAME,
            extra_hosts={common.HOSTNAME: "127.0.0.1"},
            network_mode=self._policy.docker_network if plan.network else "none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=self._policy.memory_mb * MB,
            memswap_limit=self._policy.memory_mb * MB,
            shm_size=self._policy.disk_mb * MB,
            pids_limit=self._policy.processes,
            init=True,
            stdin_open=True,
            use_config_proxy=False,
            healthcheck={"test": ["NONE"]},
            log_config=LogConfig(type="none"),
            labels=[LABEL],
        )
        stack.callback(container.remove, force=True, v=True)
        return container

    def _follow(
        self, container: Container, plan: Plan, mounts: list[Mount], cancelled: Event, stack: ExitStack
    ) -> Outcome:
        roots = {mount.target: mount.source for mount in mounts if mount.target in WRITABLE}
        written = (mount for mount in mounts if mount.access == "write" and mount.target not in plan.view.aliases)
        growth = common.Growth(list({mount.source for mount in written}))

        def exceeded(*, now: bool = False) -> Limit | None:
            return "disk" if growth.measure(now=now) > self._policy.disk_mb * MB else None

        stream: Any = container.attach_socket(params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        stack.callback(stream._response.close)
        container.start()
        watch = common.Watch(plan, self._policy, cancelled)
        if not watch.follow(stream.fileno(), lambda: read_exactly(stream, next_frame_header(stream)[1]), exceeded):
            # The engine does not report an exit while output is unread.
            stream._response.close()
            with suppress(APIError):  # It has just ended.
                container.kill()
        status = container.wait()["StatusCode"]
        container.reload()
        out_of_memory = status and container.attrs["State"]["OOMKilled"]
        watch.limit = watch.limit or ("memory" if out_of_memory else exceeded(now=True))
        return watch.outcome(status, roots)
