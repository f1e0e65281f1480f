// The list of runs.

import { get, query } from "./api.js";
import { fill, h, slot } from "./dom.js";
import { ago, capital, dollars, repoLabels, repoName } from "./format.js";
import { choices, gateTone, pause, status, trouble, when } from "./parts.js";
import { recentRepos, repoPicker } from "./repos.js";

const STATUSES = ["running", "waiting", "completed", "answered", "failed", "cancelled"];
const COLUMNS = ["Status", "Issue", "Gates", "Cost", "Started"];
const REFRESH_MS = 2500;

function remark({ task, failure, parent }) {
  if (task.status === "running") return task.stage;
  if (task.status === "waiting") return "needs an answer";
  if (failure) return failure.reason.match(/^.{0,90}?[.?](?=\s|$)/)?.[0] ?? `${failure.reason.slice(0, 90)}…`;
  return parent && `redoes ${parent}`;
}

function row(run, labels) {
  const gates = Object.entries(run.gates);
  const passed = `${gates.filter(([, gate]) => gate.passed).length} of ${gates.length} gates passed`;
  const pips = gates.map(([name, gate]) => h(`i.${gateTone(gate)}`, { title: name }));
  const facts = [
    h("span", { title: run.repo }, labels.get(run.repo) ?? repoName(run.repo)),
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

function table(page, filters, labels) {
  if (!page.runs.length && Object.values(filters).some(Boolean)) return h(".empty", h("p", "No run matches."));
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
      h(
        "tbody",
        page.runs.map((run) => row(run, labels)),
      ),
    ),
    page.next && h("a.button.older", { href: `#/?${query({ ...filters, before: page.next })}` }, "Older runs"),
  ];
}

export async function runsView(root, { status: chosen, repo, title, before }, signal) {
  const [list, outage] = [slot(h("div")), h("div")];
  const filters = { status: chosen, repo, title };
  const link = (changed) => `#/?${query({ ...filters, ...changed })}`;
  const repos = await recentRepos(repo);

  async function refresh() {
    const wanted = { ...filters };
    try {
      const page = await get("/runs", { ...wanted, before });
      if (wanted.title !== filters.title) return;
      const focused = list.element.querySelector(":focus")?.href;
      const times = page.runs.map((run) => ago(run.started_at));
      await list.show([page, times, wanted], () => table(page, wanted, repoLabels(repos)));
      [...list.element.querySelectorAll("a")].find((each) => each.href === focused)?.focus({ preventScroll: true });
      fill(outage);
    } catch (error) {
      fill(outage, trouble(error));
    }
  }

  const options = [["", "All"], ...STATUSES.map((name) => [name, capital(name)])];
  const statuses = () => choices("Status", options, chosen, (value) => link({ status: value }));
  const search = ({ target }) => {
    [filters.title, before] = [target.value, null];
    history.replaceState(history.state, "", link({}));
    root.querySelector(".choices").replaceWith(statuses());
    refresh();
  };
  const heading = h(
    "header.heading",
    h("h1", "Runs"),
    h("input", { type: "search", value: title, placeholder: "Search titles", "aria-label": "Search", oninput: search }),
    repoPicker(repos, repo, (value) => link({ repo: value })),
    statuses(),
  );
  fill(root, heading, outage, list.element);
  for (; !signal.aborted; await pause(REFRESH_MS)) {
    if (!document.hidden || !list.element.firstChild) await refresh();
  }
}
