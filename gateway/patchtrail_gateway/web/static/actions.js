// What a person can do to a run: cancel, answer, approve, retry, accept, send back.

import { post } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { dialog, field, form } from "./parts.js";

/** Each artifact, the stage before it that must stand, and what sending it back does. */
const DELIVERABLES = {
  hypothesis: ["understand", "Diagnose again, then redo everything after."],
  tests: ["understand", "Rewrite the reproduction without sight of the patch."],
  plan: ["freeze", "Keep the diagnosis and its tests, and plan again."],
  patch: ["plan", "Keep the plan, and write the code again."],
  description: ["review", "No model writes it, so your words are added as a note."],
};

function sendBack(runState, possible) {
  const submit = async (objection) => {
    location.hash = `/runs/${(await post(`/runs/${runState.report.run_id}/send-back`, objection)).run_id}`;
  };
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

export function actions(runState, redraw) {
  const { run_id: id, task, verdict } = runState.report;
  const act = (name, button) => form(() => post(`/runs/${id}/${name}`).then(redraw), button);
  if (!runState.ended) return act("cancel", h("button", "Cancel run"));
  const retry = async () => {
    location.hash = `/runs/${(await post(`/runs/${id}/retry`, {})).run_id}`;
  };
  const stands = (stage) => runState.standing(stage).some((span) => span.state !== "failed");
  const redoable = verdict !== "merged" && !runState.events[0].event.candidate;
  const made = task.status === "answered" ? ["hypothesis"] : Object.keys(DELIVERABLES);
  const possible = made.filter((name) => redoable && stands(DELIVERABLES[name][0]));
  return [
    possible.length && h("button", { onclick: () => sendBack(runState, possible) }, "Send back…"),
    task.status === "failed" && !runState.events[0].event.candidate && form(retry, h("button.primary", "Retry")),
    task.status === "completed" &&
      !["accepted", "merged"].includes(verdict) &&
      act("accept", h("button.primary", "Accept")),
  ];
}

export function question(runState, redraw) {
  const { run_id: id, task, failure } = runState.report;
  if (!task.question) return null;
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
    h("p.reason", task.question),
    field("Your answer", h("textarea", { name: "message", rows: 2, maxlength: 20_000 }), hint),
    failure.class === "environment" &&
      field("Another test command", h("input.mono", { name: "test", placeholder: "optional" })),
    h("button.primary", "Answer and resume"),
  );
}
