// The first thing that a reviewer reads: why to trust the change, or which service failed and why.

import { artifact, blob } from "./api.js";
import { h } from "./dom.js";
import { capital, count, words } from "./format.js";
import { eventLink } from "./ledger.js";
import { bullets, collapsible, gateTone, mark, output, runLink } from "./parts.js";

const GATES = {
  ROOT: "cause",
  PATCH: "patch",
  TEST: "tests",
  DIFF: "review",
  DESC: "description",
  ACCEPT: "review",
};

function jump(id) {
  const section = document.getElementById(id);
  section.querySelector("details")?.toggleAttribute("open", true);
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

function gateCell([name, gate], runState) {
  const reached = gate.events.length > 0;
  const title = reached ? h("button.link", { onclick: () => jump(GATES[name]) }, name) : h("span", name);
  const cited = h(
    "span.cited",
    gate.events.map((seq) => eventLink(runState, seq)),
  );
  return h(
    `li.${gateTone(gate)}`,
    h("header", mark(gateTone(gate)), title, cited),
    h("p", reached ? gate.evidence : "Not reached."),
  );
}

function owner({ service, class: kind, reason, detail }, rollback) {
  const undone = rollback && rollback.status !== "not_required";
  const facts = {
    Owner: service,
    Class: words(kind ?? "unclassified"),
    Rollback: undone && `${rollback.status}, ${count(rollback.restored.length, "file")}`,
  };
  return [
    h("p.reason", reason),
    h(
      "dl.owner",
      Object.entries(facts).map(([term, text]) => text && h("div", h("dt", term), h("dd", text))),
    ),
    undone &&
      bullets(rollback.conflicts.map(({ path, reason: why }) => [h("code", path), ` was left as it is: ${why}`])),
    detail && collapsible("What it saw", async () => output(await blob(detail))),
  ];
}

function sentence({ report, events }) {
  const { task, failure, gates, tests } = report;
  if (task.status === "completed") {
    const proof = tests?.fixed.length
      ? `${count(tests.fixed.length, "test")} failed before this change and ${tests.fixed.length > 1 ? "pass" : "passes"} with it.`
      : "No test proves this change.";
    return ["good", `All ${Object.keys(gates).length} gates passed.`, proof];
  }
  if (task.status === "answered") return ["good", "Answered.", "Nothing was changed."];
  if (task.status === "failed") return ["bad", `Stopped at the ${failure.service}.`, "Nothing was delivered."];
  if (task.status === "cancelled") return ["idle", "Cancelled.", "Nothing was delivered."];
  if (task.status === "waiting")
    return ["warn", `The ${failure.service} needs an answer.`, "Nothing runs until it has one."];
  if (events[0].event.delivery.by_client && ["publish", "write"].includes(task.stage)) {
    return [
      "busy",
      "Writing to the checkout.",
      ["If no command follows this run, type ", h("code", `patchtrail resume ${report.run_id}`), " there."],
    ];
  }
  return ["busy", task.stage ? `Working: ${task.stage}.` : "Working.", "The gates are judged at the end."];
}

const note = (ref) =>
  artifact(ref).then(
    ({ text }) => text,
    () => "",
  );

async function kin({ report, events }) {
  const { parent, retry_of: failed } = events[0].event;
  return [
    failed && h("p.kin", "Goes on from where ", runLink(failed), " failed."),
    parent &&
      h(
        "p.kin",
        "Redoes ",
        runLink(parent.run),
        ` from its ${parent.stage} stage.`,
        parent.hint && h("q", await note(parent.hint)),
      ),
    report.redone_by && h("p.kin", "Sent back, and redone by ", runLink(report.redone_by), "."),
  ];
}

function setbacks(runState) {
  const lesson = async ({ seq, event }) => [
    h("b", capital(event.kind)),
    " ",
    await note(event.lesson),
    " ",
    eventLink(runState, seq),
  ];
  const classified = runState.ofType("Classified");
  const summary = `${count(classified.length, "setback")} on the way`;
  return classified.length && collapsible(summary, async () => bullets(await Promise.all(classified.map(lesson))));
}

export async function verdict(runState) {
  const { task, failure, gates, finalization } = runState.report;
  const [tone, headline, rest] = sentence(runState);
  const judged = Object.values(gates).some((gate) => gate.events.length);
  const details = [
    task.status === "failed" && owner(failure, finalization.rollback),
    await kin(runState),
    bullets(finalization.issues),
    setbacks(runState),
  ];
  return [
    h(`h2.headline.${tone}`, h("strong", headline), " ", rest),
    h(".particulars", details),
    judged &&
      h(
        "ul.gates",
        Object.entries(gates).map((gate) => gateCell(gate, runState)),
      ),
  ];
}
