// The form that starts a run.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { field, form } from "./parts.js";

export async function recentRepos() {
  return [...new Set((await get("/runs", { limit: 200 })).runs.map((run) => run.repo))];
}

export async function newIssueView(root) {
  const repos = await recentRepos();
  // One key for as long as the form is shown, so that sending again after a lost answer starts no second run.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const submit = async ({ repo, title, body, test, budget, mode }) => {
    const settings = budget ? { budget_usd: Number(budget) } : {};
    const issue = { repo: repo.trim(), title, body, test: test || null, settings, mode };
    location.hash = `/runs/${(await post("/issues", issue, { "Idempotency-Key": key })).run_id}`;
  };
  const repo = h("input.mono", { name: "repo", required: true, list: "repos", value: repos[0], spellcheck: "false" });
  const test = h("input.mono", { name: "test", placeholder: "found from the project", spellcheck: "false" });
  const fields = [
    field("Repository", repo, "A URL, or a path on the gateway's host."),
    h(
      "datalist",
      { id: "repos" },
      repos.map((value) => h("option", { value })),
    ),
    field("Title", h("input", { name: "title", required: true, maxlength: 200 })),
    field("What is wrong, or wanted", h("textarea", { name: "body", rows: 9 }), "Say what you did, saw and expected."),
    h(
      ".pair",
      field("Test command", test),
      field(
        "Budget in dollars",
        h("input", { name: "budget", type: "number", min: 0.01, step: "any", placeholder: "optional" }),
      ),
    ),
    h(
      "label.check",
      h("input", { name: "mode", type: "checkbox", value: "pull_request" }),
      "Open a pull request",
      h("small", "for a repository on a forge"),
    ),
    h("button.primary", "Start the run"),
  ];
  const lead = "The run starts from HEAD and delivers only if all six gates pass.";
  fill(root, h(".narrow", h("h1", "New issue"), h("p.muted", lead), form(submit, fields)));
  root.querySelector(repos.length ? "[name=title]" : "[name=repo]").focus();
}
