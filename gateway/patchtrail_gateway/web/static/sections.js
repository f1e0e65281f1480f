// The run's artifacts, in the order in which a reviewer needs them.

import { artifact, blob, getText } from "./api.js";
import { diffView } from "./diff.js";
import { h } from "./dom.js";
import { findings } from "./findings.js";
import { capital, count } from "./format.js";
import { taskGraph } from "./graph.js";
import { logText } from "./log.js";
import { bullets, collapsible, mark, outside } from "./parts.js";
import { testsView } from "./tests.js";

const place = ({ path, start, end }) => h("span.mono", `${path}:${start}${end > start ? `–${end}` : ""}`);

async function answer(runState) {
  const { diagnosis, has_answer: hasAnswer } = runState.result("diagnose");
  if (!hasAnswer) return null;
  const { text, quote, fixed_by: commit, command, output: printed, evidence } = (await artifact(diagnosis)).answer;
  return [
    h("p.written", text),
    quote && h("p", "The project says: ", h("q", quote)),
    commit && h("p", "The command fails before commit ", h("span.mono", commit), ", and passes with it."),
    h("h3", "Run in a fresh sandbox"),
    logText(`$ ${command}\n${printed}`),
    h(".facts", evidence.map(place)),
  ];
}

async function cause(runState) {
  const { diagnosis } = runState.result("diagnose");
  if (!diagnosis) return null;
  const item = ({ claim, confirmed, evidence, check, output: printed }) => {
    const outcome = confirmed ? "confirmed" : "refuted";
    const ran = collapsible([h("code.command", check), h("span.outcome", outcome)], async () => logText(await blob(printed)));
    return h(
      `li.${outcome}`,
      mark(confirmed ? "good" : "idle", outcome),
      h("div", h("p", claim), h(".facts", evidence.map(place)), ran),
    );
  };
  const { hypotheses } = await artifact(diagnosis);
  return hypotheses.length && h("ul.marked", hypotheses.map(item));
}

async function patch(runState) {
  if (!runState.standing("freeze").length && !runState.standing("patch").length) return null;
  const text = await getText(`/runs/${runState.report.run_id}/diff`);
  const undelivered =
    ["failed", "cancelled"].includes(runState.report.task.status) &&
    h("p.muted", "The last attempt, which was not delivered.");
  return text && [undelivered, diffView(text, runState.result("freeze").changes?.map((change) => change.path) ?? [])];
}

async function plan(runState) {
  const { plan: ref, nodes: order } = runState.result("plan");
  if (!ref) return null;
  const { nodes } = await artifact(ref);
  const tone = (id) => {
    const spans = [...runState.standing("code"), ...runState.standing("patch")].filter((span) => span.node === id);
    return spans.some((span) => span.state === "failed") ? "bad" : spans.length === 2 ? "good" : "idle";
  };
  const item = ({ id, output: change, files, risk, success_criteria: criteria }) => {
    const facts = [
      files.map((path) => h("span.mono", path)),
      h(`span.${risk === "high" ? "warn" : ""}`, `${risk} risk`),
    ];
    return h(
      "li",
      h("b.node", id),
      h("div", h("p", change), h("p.muted", `Done when: ${criteria.join(" ")}`), h(".facts", facts)),
    );
  };
  const tested = runState.standing("compare")[0];
  const last = tested ? (tested.state === "failed" ? "bad" : "good") : "idle";
  return [
    taskGraph(
      order.map((node) => ({ ...node, tone: tone(node.id) })),
      last,
    ),
    h("ul.marked", nodes.map(item)),
  ];
}

async function review(runState) {
  const { review: ref } = runState.result("review");
  if (!ref) return null;
  const { approved, summary, remarks, risks } = await artifact(ref);
  const line = (tone, text, facts) =>
    h("li", mark(tone, tone === "idle" ? "note" : undefined), h("div", h("p", text), h(".facts", facts)));
  const ruled = remarks.some((remark) => remark.source !== "model");
  return h(
    "ul.marked",
    approved != null && line(approved ? "good" : "bad", summary, "A model with fresh context"),
    !ruled && line("good", "No rule on scope, API, security or tests has a remark.", "Rules"),
    remarks.map(({ blocking, message, source, path }) =>
      line(blocking ? "bad" : "idle", message, [h("span", capital(source)), path && h("span.mono", path)]),
    ),
    risks.map((risk) => line("idle", risk, "Risk")),
  );
}

async function description(runState) {
  const { pull_request: ref } = runState.result("describe");
  if (!ref) return null;
  const { title, body } = await artifact(ref);
  return collapsible(
    title,
    () => h("pre.output.wrapped", { tabindex: 0 }, body),
    runState.events[0].event.parent?.stage === "describe",
  );
}

async function issue(runState) {
  const { issue: ref, candidate, snapshot } = runState.events[0].event;
  if (candidate) return null;
  const { analysis } = runState.result("analyze");
  const [{ body, url }, read] = await Promise.all([artifact(ref), analysis && artifact(analysis)]);
  const list = (title, items) => items?.length && [h("h3", title), bullets(items)];
  return [
    h("p.written", body || "The issue is only its title."),
    url && h("p", outside(url, "Open the issue")),
    list("Success means", read?.success_criteria),
    list("Must keep", read?.constraints),
    list("The issue does not say", read?.missing_information),
    snapshot.left_out.length &&
      collapsible(`${count(snapshot.left_out.length, "uncommitted file")} left out`, () => bullets(snapshot.left_out)),
  ];
}

/** A section is drawn again when the valid results of its `stages` change. */
export const SECTIONS = [
  { id: "answer", title: "Answer", stages: ["diagnose"], draw: answer },
  { id: "cause", title: "Cause", stages: ["diagnose"], draw: cause },
  { id: "findings", title: "Challenge", stages: ["challenge", "weigh"], draw: findings },
  { id: "patch", title: "Patch", stages: ["freeze", "patch", "revert"], draw: patch },
  { id: "tests", title: "Tests", stages: ["diagnose", "compare"], draw: testsView },
  { id: "plan", title: "Plan", stages: ["plan", "code", "patch", "compare"], draw: plan },
  { id: "review", title: "Review", stages: ["review"], draw: review },
  { id: "description", title: "Description", stages: ["describe"], draw: description },
  { id: "issue", title: "Issue", stages: ["analyze"], draw: issue },
];
