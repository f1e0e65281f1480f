// What came of trying to break the patch.

import { h } from "./dom.js";
import { capital } from "./format.js";
import { logText } from "./log.js";
import { collapsible, mark, output } from "./parts.js";

const RULINGS = { matters: "it matters", harmless: "harmless", intended: "asked for" };

function finding({ kind, summary, path, line, command, before, after, test, test_path: file, quote, ruling, reason }) {
  const side = (title, text) => h("div", h("small", title), logText(text));
  return h(
    "li",
    mark(ruling === "matters" ? "bad" : "idle", RULINGS[ruling]),
    h(
      ".finding",
      h("p", summary),
      h(".facts", h("span", `${capital(kind)}, ${RULINGS[ruling]}`), h("span.mono", `${path}:${line}`)),
      quote && h("p", "The issue says: ", h("q", quote)),
      reason && h("p.muted", reason),
      h("code.command", command),
      h(".logs", side("Before", before), side("Now", after)),
      file && collapsible(["A test for ", h("span.mono", file)], () => output(test)),
    ),
  );
}

export async function findings({ report }) {
  if (report.tried == null) return null;
  return [
    h("ul.marked", [...report.findings, ...report.differences].map(finding)),
    h("p.muted", report.findings.length ? "Tried: " : "Nothing was found that matters. Tried: ", report.tried),
  ];
}
