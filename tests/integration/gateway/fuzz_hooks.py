"""Steers most generated requests to things that exist, so that they get past the first look-up."""

import json
import os
import zlib

import schemathesis

KNOWN = json.loads(os.environ["KNOWN"])


@schemathesis.hook
def before_call(_context, case, _kwargs):
    number = zlib.crc32(repr((case.path_parameters, case.query, case.body)).encode())
    # No worker ends a generated run here, so its event stream would stay open for ever.
    if number % 5 == 0 and not case.path.endswith("/events"):
        return
    for values in (case.path_parameters, case.query, case.body):
        for name in KNOWN.keys() & values.keys() if isinstance(values, dict) else ():
            values[name] = KNOWN[name][number // 5 % len(KNOWN[name])]
