"""Tell a failure that the sandbox's policy caused from one that the code caused."""

import re

from patchtrail_sandbox.folders import is_under
from patchtrail_sandbox.plan import WRITABLE

_NETWORK_ERROR = re.compile(
    r"network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|failure in name resolution|name or service not known"
    r"|(could not|couldn't|unable to|failed to) resolve|UnknownHostException|dial (tcp|udp)|dns error"
    r"|NameResolutionError|failed to establish a new connection|(failed|unable) to connect",
    re.IGNORECASE,
)
# After a quotation mark the words are source code in a traceback, not the system's message.
_READ_ONLY = re.compile(r"""(?<!["'])[Rr]ead-only file system""")
_PATH = re.compile(r"""(?<![\w./-])(?:/|\.venv/|venv/|node_modules/)[^\s'"`:,()\u2019]+""")
_DEPENDENCY_FOLDER = re.compile(r"(^|/)(\.?venv|node_modules)/")


def refusal(output: str, counters: str) -> str | None:
    """`counters` is the sandbox's /proc/net/snmp. Words alone never blame the network: tests fake such errors."""
    if _undeliverable_packets(counters) and _NETWORK_ERROR.search(output):
        return "the network"
    for line in output.splitlines():
        if found := _READ_ONLY.search(line):
            paths = _PATH.findall(line[found.end() :]) or _PATH.findall(line[: found.start()])[-1:]
            for path in paths:
                if _DEPENDENCY_FOLDER.search(path) or not any(is_under(path, folder) for folder in WRITABLE):
                    return f"a write to {path[:200]}"
    return None


def _undeliverable_packets(counters: str) -> bool:
    """A connection finds no route, and a name look-up finds no server on the loopback."""
    rows = [line.split() for line in counters.splitlines() if line.startswith(("Ip:", "Udp:"))]
    counts = dict(
        pair for names, values in zip(rows[::2], rows[1::2], strict=False) for pair in zip(names, values, strict=False)
    )
    return any(counts.get(name, "0") != "0" for name in ("OutNoRoutes", "NoPorts"))
