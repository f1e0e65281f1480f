"""Wraps a backend, so that a plan which asks for the network gets the host's registries, through a proxy."""

import re
import tempfile
from pathlib import Path
from threading import Event

from patchtrail_contracts.sandbox import Outcome
from patchtrail_sandbox.network.allow_list import Address, AllowList
from patchtrail_sandbox.network.proxy import Proxy
from patchtrail_sandbox.network.tool_settings import ToolSettings
from patchtrail_sandbox.plan import RUN, Backend, Mount, Plan, View
from patchtrail_sandbox.policy import Policy
from patchtrail_workspace.folders import scratch_folder

_FOLDER = f"{RUN}/proxy"
_PROXY = Address("127.0.0.1", 31280)
_PROGRAMS = {name: Path(__file__).with_name(name).read_bytes() for name in ("connect.sh", "relay.py", "relay.pl")}
_FIRST_UNPRIVILEGED_PORT = 1024
# The path of a Unix socket has about a hundred bytes.
_LONGEST_TEMPORARY_FOLDER = 55
_CURE = "to PATCHTRAIL_SANDBOX_HOSTS and restart the sandbox-runner (locally, with `patchtrail down`)"
_LOOPBACK_REFUSED = re.compile(r"Connection refused|ECONNREFUSED|(failed|couldn't|unable) to connect", re.IGNORECASE)
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1)(?::|'?,? port[ =])(\d+)")


class RegistryAccess:
    def __init__(self, backend: Backend, policy: Policy) -> None:
        self._backend, self._policy = backend, policy
        self.name, self.runs_host_programs = backend.name, backend.runs_host_programs

    def run(self, plan: Plan, cancelled: Event) -> Outcome:
        if not plan.network:
            return self._backend.run(plan, cancelled)
        with scratch_folder(None if len(tempfile.gettempdir()) <= _LONGEST_TEMPORARY_FOLDER else Path("/tmp")) as own:
            folder = own.resolve() / "p"
            plan = plan.replace(view=plan.view + View((Mount(folder, _FOLDER),)))
            if self._policy.network or self._policy.setup_network == "host":
                return self._directly(plan, folder, cancelled)
            return self._through_proxy(plan, folder, cancelled)

    def _directly(self, plan: Plan, folder: Path, cancelled: Event) -> Outcome:
        _lay_out(folder, settings := ToolSettings(None))
        # The home may have these files from a setup command, which has added to them.
        script = f"cp -Rn {_FOLDER}/home/. ~ 2>/dev/null; {plan.script}"
        return self._backend.run(plan.replace(view=settings.view + plan.view, script=script), cancelled)

    def _through_proxy(self, plan: Plan, folder: Path, cancelled: Event) -> Outcome:
        _lay_out(folder, settings := ToolSettings(_PROXY))
        allowed = AllowList(self._policy.hosts, settings.values)
        proxy = Proxy(allowed, settings.upstream)
        # Tools go straight to a loopback address, so an allowed one has a port of its own in the sandbox.
        loopback = [address for address in allowed.named if address.is_loopback]
        ports = {address.port: address for address in loopback if address.port >= _FIRST_UNPRIVILEGED_PORT}
        direct = all(address.port in ports for address in loopback)
        view = settings.view + plan.view + View(variables=_proxy_variables(direct))
        script = f"sh {_FOLDER}/connect.sh {_FOLDER} || exit 125; {plan.script}"
        sockets = {folder / f"ports/{port}": to for port, to in {**ports, _PROXY.port: None}.items()}
        with proxy.serving(sockets):
            outcome = self._backend.run(plan.replace(view=view, script=script, network=False), cancelled)
        return _explained(outcome, proxy) if outcome.exit_status else outcome


def _lay_out(folder: Path, settings: ToolSettings) -> None:
    (folder / "ports").mkdir(parents=True)
    for name, content in (_PROGRAMS | {f"home/{name}": content for name, content in settings.files.items()}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def _proxy_variables(loopback_is_direct: bool) -> dict[str, str]:
    url, direct = f"http://{_PROXY.authority}", "localhost,127.0.0.1,::1" if loopback_is_direct else ""
    usual = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": direct}
    java = (f"-D{scheme}.proxyHost={_PROXY.host} -D{scheme}.proxyPort={_PROXY.port}" for scheme in ("http", "https"))
    return {
        **usual,
        **{name.upper(): value for name, value in usual.items()},
        "YARN_HTTP_PROXY": url,
        "YARN_HTTPS_PROXY": url,
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": " ".join(java),
    }


def _explained(outcome: Outcome, proxy: Proxy) -> Outcome:
    """The explanation goes last, since a caller may show only the end of the output."""
    lines = [f"{address} is allowed, but did not answer: {why}." for address, why in proxy.unreachable.items()]
    refused = ",".join(str(address)[:100] for address in proxy.refused)
    if refused:
        lines.append(f"Setup may reach only package registries, and was refused {refused}. Add what you trust {_CURE}.")
    elif _LOOPBACK_REFUSED.search(outcome.output):
        named = _LOOPBACK.search(outcome.output)
        address = f"{named[1]}:{named[2]}" if named else "its HOST:PORT"
        lines.append(f"Setup has a loopback of its own. To reach a server of the host, add {address} {_CURE}.")
    elif outcome.refused == "the network":
        lines.append(
            "Setup reaches the network only through the proxy in HTTPS_PROXY, which this command did not use. "
            "PATCHTRAIL_SANDBOX_SETUP_NETWORK=host gives setup the whole network instead."
        )
    output = "\n".join([outcome.output.rstrip("\n"), *lines]) if lines else outcome.output
    return outcome.replace(output=output, refused=f"a connection to {refused}" if refused else outcome.refused)
