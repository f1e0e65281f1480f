// What a person can do to a run: cancel, answer, approve, retry, accept, send back.

import { post } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { dialog, field, form, said } from "./parts.js";

/** Each artifact, the stage before it that must stand, and what sending it back does. */
const DELIVERABLES = {
  hypothesis: ["understand", "Diagnose again, then redo everything after."],
  tests: ["understand", "Rewrite the reproduction without sight of the patch."],
  plan: ["freeze", "Keep the diagnosis and its tests, and plan again."],
  patch: ["plan", "Keep the plan, and write the code again."],
  description: ["review", "No model writes it, so your words are added as a note."],
};

async function startChild(id, action, body) {
  location.hash = `/runs/${(await post(`/runs/${id}/${action}`, body)).run_id}`;
}

function sendBack(runState, possible) {
  const { run_id: id, version } = runState.report;
  const submit = (objection) => startChild(id, "send-back", { ...objection, version });
  const first = possible.includes("patch") ? "patch" : possible[0];
  const option = (name) => {
    const radio = h("input", { type: "radio", name: "artifact", value: name, checked: name === first });
    return h("label.check", radio, h("b", capital(name)), h("small", DELIVERABLES[name][1]));
  };
  const reason = h("textarea", { name: "reason", rows: 4, required: true, autofocus: true, maxlength: 20_000 });
  const fields = [
    h("fieldset", h("legend", "What to redo"), possible.map(option)),
    field("Reason", reason, "A new run starts, and goes through every gate."),
  ];
  dialog("Send back", form(submit, fields, h("button.primary", "Send back")));
}

function tryAgain(runState) {
  const { budget_usd: budget } = runState.events[0].event.settings;
  const spent = runState.spans.reduce((sum, span) => sum + span.usage.cost_usd, 0);
  const settings = budget && spent >= budget ? { budget_usd: Math.ceil(2 * budget) } : {};
  const label = settings.budget_usd ? `Try again with $${settings.budget_usd}` : "Try again";
  return form(() => startChild(runState.report.run_id, "retry", { settings }), h("button.primary", label));
}

export function actions(runState, redraw) {
  const { run_id: id, task, verdict, version } = runState.report;
  const act = (name, button, body) => form(() => post(`/runs/${id}/${name}`, body).then(redraw), button);
  if (!runState.ended) return act("cancel", h("button", "Cancel run"));
  const stands = (stage) => runState.standing(stage).some((span) => span.state !== "failed");
  const redoable = verdict !== "merged" && !runState.events[0].event.candidate;
  const made = task.status === "answered" ? ["hypothesis"] : Object.keys(DELIVERABLES);
  const possible = made.filter((name) => redoable && stands(DELIVERABLES[name][0]));
  return [
    possible.length && h("button", { onclick: () => sendBack(runState, possible) }, "Send back…"),
    task.status === "failed" && !runState.events[0].event.candidate && tryAgain(runState),
    task.status === "completed" && !verdict && act("accept", h("button.primary", "Accept"), { version }),
  ];
}

/** An answer is stored and a key never is, so the key has a form of its own. */
function keyForm({ report, events }, redraw) {
  const { base_url: main, servers = {} } = events[0].event.model;
  const keyed = Object.values(servers).filter((server) => server.needs_key);
  const urls = [...new Set(keyed.length ? keyed.map((server) => server.url) : [main])];
  const submit = (keys) => {
    const key = Object.fromEntries(urls.map((url) => [url, { key: keys[url].trim() }]));
    return post(`/runs/${report.run_id}/resume`, { key }).then(redraw);
  };
  const input = (name) => h("input", { name, type: "password", required: true, autocomplete: "off" });
  return form(
    submit,
    h("p.reason", report.task.question),
    urls.map((url) => field(`Key for ${url}`, input(url), "It is kept in memory, and sent only to that address.")),
    h("button.primary", "Resume"),
  );
}

export function question(runState, redraw) {
  const { run_id: id, task, failure } = runState.report;
  if (!task.question) return null;
  if (task.needs_key) return keyForm(runState, redraw);
  const submit = ({ message, test }) => post(`/runs/${id}/resume`, { message, test: test || null }).then(redraw);
  if (task.needs_approval) {
    const approve = () => post(`/runs/${id}/resume`, { approve: true }).then(redraw);
    const instead = h("textarea", { name: "message", rows: 2, required: true, maxlength: 20_000 });
    return [
      form(approve, h("p.reason", task.question), h("button.primary", "Approve")),
      form(
        submit,
        field("Or say what to do instead", instead, "The new plan waits for your approval too."),
        h("button", "Plan again"),
      ),
    ];
  }
  const hint = "Leave it empty to just try again.";
  return form(
    submit,
    h("p.reason", said(task.question)),
    field("Your answer", h("textarea", { name: "message", rows: 2, maxlength: 20_000 }), hint),
    failure.class === "environment" &&
      field("Another test command", h("input.mono", { name: "test", placeholder: "optional" })),
    h("button.primary", "Answer and resume"),
  );
}
