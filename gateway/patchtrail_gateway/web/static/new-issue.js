// The form that starts a run.

import { fill, h } from "./dom.js";
import { startForm } from "./draft.js";
import { field } from "./parts.js";
import { recentRepos, repoField } from "./repos.js";

function issue({ repo, title, body, test, budget, mode }) {
  return { repo: repo.trim(), title, body, test: test || null, settings: budget ? { budget_usd: Number(budget) } : {}, mode };
}

export async function newIssueView(root) {
  const repos = await recentRepos();
  const test = h("input.mono", { name: "test", placeholder: "found from the project", spellcheck: "false" });
  const fields = [
    repoField(repos, { hint: "A URL, or a path on the gateway's host.", required: true }),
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
  fill(root, h(".narrow", h("h1", "New issue"), h("p.muted", lead), startForm("/issues", issue, fields)));
  root.querySelector(repos.length ? "[name=title]" : "[name=repo]").focus();
}
