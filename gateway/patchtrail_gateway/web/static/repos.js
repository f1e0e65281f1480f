// The repositories that have runs.

import { get } from "./api.js";
import { h } from "./dom.js";
import { repoLabels } from "./format.js";
import { field } from "./parts.js";

export async function recentRepos(...also) {
  const { runs } = await get("/runs", { limit: 500 });
  return [...new Set([...runs.map((run) => run.repo), ...also.filter(Boolean)])];
}

export function repoField(repos, { hint, required = false }) {
  const input = h("input.mono", { name: "repo", required, list: "repos", value: repos[0], spellcheck: "false" });
  const options = repos.map((value) => h("option", { value }));
  return [field("Repository", input, hint), h("datalist", { id: "repos" }, options)];
}

export function repoPicker(repos, chosen, href) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen, title: value }, label);
  return h(
    "select",
    { "aria-label": "Repository", onchange: (event) => (location.hash = href(event.target.value)) },
    h("option", { value: "" }, "All repositories"),
    [...repoLabels(repos)].map(option),
  );
}
