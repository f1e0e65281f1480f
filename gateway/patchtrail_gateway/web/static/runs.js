// The list of runs.

import { get, query } from "./api.js";
import { fill, h, slot } from "./dom.js";
import { ago, capital, dollars, repoName, words } from "./format.js";
import { choices, gateTone, pause, status, trouble, when } from "./parts.js";

const STATUSES = ["running", "waiting", "completed", "answered", "failed", "cancelled"];
const COLUMNS = ["Status", "Issue", "Gates", "Cost", "Started"];
const REFRESH_MS = 2500;

function remark({ task, failure, parent }) {
  if (task.status === "running") return task.stage;
  if (task.status === "waiting") return `${failure.service} needs an answer`;
  if (failure) return `${failure.service}: ${words(failure.class ?? "unclassified")}`;
  return parent && `redoes ${parent}`;
}

function row(run) {
  const gates = Object.entries(run.gates);
  const passed = `${gates.filter(([, gate]) => gate.passed).length} of ${gates.length} gates passed`;
  const pips = gates.map(([name, gate]) => h(`i.${gateTone(gate)}`, { title: name }));
  const facts = [
    h("span", { title: run.repo }, repoName(run.repo)),
    h("span.mono", run.run_id),
    remark(run) && h("span", remark(run)),
  ];
  return h(
    "tr",
    h("td", status(run.verdict ?? run.task.status)),
    h(
      "td",
      h("a", { href: `#/runs/${run.run_id}` }, run.title ?? "(the issue's text was dropped)"),
      h(".facts", facts),
    ),
    h("td", h("span.pips", { role: "img", "aria-label": passed }, pips)),
    h("td", run.usage.cost_usd == null ? "unpriced" : dollars(run.usage.cost_usd)),
    h("td", when(run.started_at)),
  );
}

function table(page, filters) {
  if (!page.runs.length && filters.status) return h(".empty", h("p", `No run is ${filters.status}.`));
  if (!page.runs.length) {
    const start = [h("a", { href: "#/new" }, "Describe an issue"), ", or run ", h("code", "patchtrail demo"), "."];
    return h(".empty", h("h2", "No runs yet"), h("p", start));
  }
  return [
    h(
      "table.runs",
      h(
        "thead",
        h(
          "tr",
          COLUMNS.map((name) => h("th", name)),
        ),
      ),
      h("tbody", page.runs.map(row)),
    ),
    page.next && h("a.button.older", { href: `#/?${query({ ...filters, before: page.next })}` }, "Older runs"),
  ];
}

export async function runsView(root, { status: chosen, repo, before }, signal) {
  const [list, outage] = [slot(h("div")), h("div")];
  const options = [["", "All"], ...STATUSES.map((name) => [name, capital(name)])];
  const filter = choices("Status", options, chosen, (value) => `#/?${query({ status: value, repo })}`);
  fill(root, h("header.heading", h("h1", repo ? `Runs of ${repoName(repo)}` : "Runs"), filter), outage, list.element);
  for (; !signal.aborted; await pause(REFRESH_MS)) {
    if (document.hidden && list.element.firstChild) continue;
    try {
      const page = await get("/runs", { status: chosen, repo, before });
      const focused = list.element.querySelector(":focus")?.href;
      await list.show([page, page.runs.map((run) => ago(run.started_at))], () => table(page, { status: chosen, repo }));
      [...list.element.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
      fill(outage);
    } catch (error) {
      fill(outage, trouble(error));
    }
  }
}
