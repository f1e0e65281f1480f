"""The API against its own description. PATCHTRAIL_FUZZ_EXAMPLES makes the search longer, and adds boundary values."""

import asyncio
import json
import os
import re
import sys
from pathlib import Path

import jsonschema_rs

from patchtrail_contracts.settings import ModelChoice
from tests.support import scripts
from tests.support.in_process_stack import TOKEN, local_site, shared_site

EXAMPLES = os.environ.get("PATCHTRAIL_FUZZ_EXAMPLES")
PHASES = "coverage,fuzzing" if EXAMPLES else "fuzzing"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


async def test_no_request_gives_a_server_error_or_a_reply_outside_the_schema(on, tmp_path):
    async with local_site(on) as site:
        runs = [await site.fix(scripts.with_replan()), await site.fix(scripts.script(analyze=[{"status": 401}]))]
        events = [event for run in runs for event in await site.events(run["run_id"])]
        digests = re.findall(r'"artifact": "(\w{64})"', json.dumps(events))
        components = (await site.json("/openapi.json"))["components"]
        # Generated requests may miss some types, so each event and artifact of these runs is checked too.
        messages = [(f"{event['type']}Message", event) for event in events]
        messages += [(f"{a['type']}Artifact", a) for a in [await site.json(f"/v1/artifacts/{d}") for d in digests]]
        for name, message in messages:
            jsonschema_rs.validate({"$ref": f"#/components/schemas/{name}", "components": components}, message)

    known = {"run_id": [run["run_id"] for run in runs], "repo": [runs[0]["repo"]], "digest": digests}
    variables = {"KNOWN": json.dumps(known), "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzz_hooks.py"))}
    # With no worker and no forge, a generated command is never run and a generated URL never called.
    async with shared_site(on, model=ModelChoice("http://model.invalid/v1", "unused")) as site:
        process = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--phases", PHASES),
            *("--max-examples", EXAMPLES or "12", "--seed", "1", "--no-shrink"),
            *("--suppress-health-check", "all", "--request-timeout", "120", "--no-color"),
            cwd=tmp_path,
            env=os.environ | variables | {"NO_PROXY": "127.0.0.1"},
            stdout=asyncio.subprocess.PIPE,
        )
        printed = (await process.communicate())[0].decode()
    print(printed)
    assert process.returncode == 0
    assert int(re.search(r"(\d+) generated", printed)[1]) > 200
