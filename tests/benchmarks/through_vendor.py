"""Runs a command whose model is behind one vendor's API, and measures the cache hits under that vendor's rules.

    python -m tests.benchmarks.through_vendor VENDOR SOURCE [--record FILE] [--key KEY] -- patchtrail fix ...

A stand-in for VENDOR checks each request, and the command gets the variables that point at it. The replies come from
SOURCE: the base URL of any server of chat completions, or a FILE that `--record` wrote, so that one real run can be
measured under every vendor's rules. The last line of output is the measure, as JSON.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from patchtrail_runtime.http_client import http_request
from tests.support.vendors import NAMES, stand_in


def forwarded(url, request):
    body = json.dumps(request.body | {"model": "forwarded"}).encode()
    with http_request("POST", f"{url}/chat/completions", body, timeout_s=1800, use_proxy=False) as response:
        message = json.load(response)["choices"][0]["message"]
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = [{"tool": function["name"], **json.loads(function["arguments"])} for function in functions]
    return {"content": message.get("content"), "calls": calls}


def measure(vendor):
    totals = {
        name: sum(getattr(bill, name) for bill in vendor.bills) for name in ("input", "repeated", "read", "written")
    }
    return {"calls": len(vendor.bills), **totals, "hit_rate": round(vendor.hit_rate, 3), "refused": vendor.refusals}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("vendor", choices=NAMES)
    parser.add_argument("source")
    parser.add_argument("--record", type=Path)
    parser.add_argument("--key", default="the-key-of-this-vendor")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, command = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    if not command:
        parser.error("give the command after --")
    recorded = defaultdict(list)

    def live(request):
        reply = forwarded(arguments.source, request)
        recorded[f"{request.stage}/{request.node}@{request.attempt}"].append(reply)
        if arguments.record:
            arguments.record.write_text(json.dumps(recorded))
        return reply

    is_live = "://" in arguments.source
    script = {} if is_live else json.loads(Path(arguments.source).read_text())
    with stand_in(arguments.vendor)(script, arguments.key) as vendor:
        if is_live:
            vendor.reply_to = live
        status = subprocess.call(command, env=os.environ | vendor.variables)
    print(json.dumps({"vendor": arguments.vendor, "status": status, **measure(vendor)}))
    return status


if __name__ == "__main__":
    sys.exit(main())
