// The form that starts a review.

import { fill, h } from "./dom.js";
import { startForm } from "./draft.js";
import { field } from "./parts.js";
import { recentRepos, repoField } from "./repos.js";

const base64 = (text) => btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));

function review({ repo, change, body }) {
  const url = /^https?:\/\/\S+$/.test(change.trim()) && change.trim();
  if (!url && !repo.trim()) throw new Error("Name the repository that the patch is for.");
  return { body, ...(url ? { repo: url, pull_url: url } : { repo: repo.trim(), patch: base64(change) }) };
}

export async function newReviewView(root) {
  const change = h("textarea.mono", { name: "change", rows: 6, required: true, spellcheck: "false" });
  const intent = h("textarea", { name: "body", rows: 3 });
  const fields = [
    field("A pull request's URL, or a patch", change),
    repoField(await recentRepos(), { hint: "For a patch: a URL, or a path on the gateway's host." }),
    field("What it is meant to do", intent, "Without this, a pull request's description is used."),
    h("button.primary", "Start the review"),
  ];
  const lead = "The project's own checks run on the change, and then a model tries to break it.";
  fill(root, h(".narrow", h("h1", "New review"), h("p.muted", lead), startForm("/reviews", review, fields)));
  change.focus();
}
