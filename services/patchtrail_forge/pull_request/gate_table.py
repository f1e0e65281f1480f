"""The gates are judged after the description is written, so their table is added on the way out."""

from patchtrail_contracts.events import Evaluated
from patchtrail_contracts.record import Record
from patchtrail_forge.pull_request.phrases import phrases_in


def with_gates(body: str, gates: Record[Evaluated]) -> str:
    """`body` with the gate table, and the hash of the event that, through the chain, vouches for all before it."""
    results = gates.event.gates
    words = phrases_in(gates.event.language)
    rows = [
        f"| {name} | {'✅' if gate.passed else '❌'} | {gate.evidence} | {', '.join(map(str, gate.events))} |"
        for name, gate in results.items()
    ]
    passed = sum(gate.passed for gate in results.values())
    lines = [
        body.rstrip(),
        "",
        f"<details><summary>{words.gates_passed.format(passed=passed, total=len(results))}</summary>",
        "",
        f"| {words.gate_columns} |",
        "| --- | --- | --- | --- |",
        *rows,
        "",
        words.gate_source.format(run=gates.stream, event=gates.seq, hash=gates.hash),
        "",
        "</details>",
    ]
    return "\n".join(lines) + "\n"
