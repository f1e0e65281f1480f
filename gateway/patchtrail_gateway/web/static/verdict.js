// The first thing that a reviewer reads: why to trust the change, or which service failed and why.

import { artifact, blob } from "./api.js";
import { delivery } from "./delivery.js";
import { h } from "./dom.js";
import { capital, count, words } from "./format.js";
import { eventLink } from "./ledger.js";
import { logText } from "./log.js";
import { bullets, collapsible, gateTone, mark, runLink, said } from "./parts.js";

const GATES = {
  ROOT: "cause",
  PATCH: "patch",
  TEST: "tests",
  DIFF: "review",
  DESC: "description",
  ACCEPT: "review",
};

/** These stages clear up after the one that a person would ask about. */
const AFTERMATH = ["revert", "finalize"];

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

function explanation({ failure, finalization: { rollback }, mode }) {
  const { service, class: kind, reason, detail } = failure;
  // No other run has touched the user's files.
  const undone = mode === "in_place" && rollback?.status !== "not_required" && rollback;
  const details = async () => [
    h("p.muted", `Reported by the ${service}${kind ? `, and classed as “${words(kind)}”` : ""}.`),
    detail && logText(await blob(detail), true),
  ];
  return [
    h("p.reason", said(reason)),
    undone && h("p", `${count(undone.restored.length, "file")} in your working tree went back to how it was.`),
    undone && bullets(undone.conflicts.map(({ path, reason: why }) => [h("code", path), ` was left as it is: ${why}`])),
    collapsible("Details", details),
  ];
}

function sentence({ report, events, spans }) {
  const { task, gates, tests } = report;
  const doing = (state) => spans.findLast((span) => span.state === state && !AFTERMATH.includes(span.stage))?.activity;
  if (task.status === "completed") {
    const proof = tests?.fixed.length
      ? `${count(tests.fixed.length, "test")} failed before this change and ${tests.fixed.length > 1 ? "pass" : "passes"} with it.`
      : "No test proves this change.";
    return ["good", `All ${Object.keys(gates).length} gates passed.`, proof];
  }
  if (task.status === "answered") return ["good", "Answered.", "Nothing was changed."];
  if (task.status === "failed" && events[0].event.candidate && report.findings.length)
    return ["bad", `${count(report.findings.length, "finding")}.`, "Each was run on both sides."];
  if (task.status === "failed")
    return ["bad", doing("failed") ? `Failed while ${doing("failed")}.` : "Failed.", "Nothing was delivered."];
  if (task.status === "cancelled") return ["idle", "Cancelled.", "Nothing was delivered."];
  if (task.status === "waiting") return ["warn", "This run needs you.", "Nothing runs until you answer."];
  if (events[0].event.delivery.by_client && ["publish", "write"].includes(task.stage)) {
    return [
      "busy",
      "Writing to the checkout.",
      ["If no command follows this run, type ", h("code", `patchtrail resume ${report.run_id}`), " there."],
    ];
  }
  return ["busy", `${capital(doing("running") ?? "working")}.`, "The gates are judged at the end."];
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
  const { task, gates, finalization } = runState.report;
  const [tone, headline, rest] = sentence(runState);
  const judged = Object.values(gates).some((gate) => gate.events.length);
  const details = [
    task.status === "failed" && explanation(runState.report),
    delivery(runState),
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
