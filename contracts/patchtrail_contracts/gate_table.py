"""The gates are judged after the description is written, so their table is added on the way out."""

from patchtrail_contracts.events import Evaluated
from patchtrail_contracts.record import Record

#: The summary, the columns and the last line, by language.
_WORDS = {
    "en": ("{} of {} gates passed", "Gate | Result | Evidence | Events", "Patchtrail run `{}`, event {}, hash `{}`."),
    "zh": ("{1} 道门禁中 {0} 道通过", "门禁 | 结果 | 证据 | 事件", "Patchtrail 运行 `{}`，事件 {}，哈希 `{}`。"),
}


def with_gates(body: str, gates: Record[Evaluated]) -> str:
    """`body` with the gate table, and the hash of the event that, through the chain, vouches for all before it."""
    results = gates.event.gates
    summary, columns, source = _WORDS.get(gates.event.language, _WORDS["en"])
    rows = [
        f"| {name} | {'✅' if gate.passed else '❌'} | {gate.evidence} | {', '.join(map(str, gate.events))} |"
        for name, gate in results.items()
    ]
    passed = sum(gate.passed for gate in results.values())
    lines = [
        body.rstrip(),
        "",
        f"<details><summary>{summary.format(passed, len(results))}</summary>",
        "",
        f"| {columns} |",
        "| --- | --- | --- | --- |",
        *rows,
        "",
        source.format(gates.stream, gates.seq, gates.hash),
        "",
        "</details>",
    ]
    return "\n".join(lines) + "\n"
