// Routing. The address's fragment names the view, so no part of it reaches a server.

import { Problem, signIn, signOut, token } from "./api.js";
import { fill, h } from "./dom.js";
import { metricsView } from "./metrics.js";
import { newIssueView } from "./new-issue.js";
import { newReviewView } from "./new-review.js";
import { field, form, trouble } from "./parts.js";
import { keepPlace } from "./place.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";

const VIEWS = [
  [/^\/runs\/(\w+)$/, runView],
  [/^\/metrics$/, metricsView],
  [/^\/new$/, newIssueView],
  [/^\/review$/, newReviewView],
  [/^\/?$/, runsView],
];
const main = document.querySelector("main");
const signOutButton = document.querySelector(".sign-out");
let leaving;

function signInView(root) {
  const submit = async (values) => {
    if (!/^[ -~]+$/.test(values.token)) throw new Error("That is not a token; copy it again.");
    signIn(values.token.trim(), Boolean(values.remember));
    route();
  };
  const input = h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const fields = [
    field("Token", input, ["For the local stack, ", h("code", "patchtrail up"), " prints it."]),
    h("label.check", h("input", { name: "remember", type: "checkbox" }), "Remember it in this browser"),
    h("button.primary", "Sign in"),
  ];
  fill(root, h(".narrow.sign-in", h("h1", "Sign in"), form(submit, fields)));
  input.focus();
}

async function route(event) {
  const [path, search] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(search);
  if (parameters.has("token")) {
    signIn(parameters.get("token"));
    history.replaceState(null, "", `#${path}`);
  }
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const root = h(".view");
  fill(main, root);
  document.title = "Patchtrail";
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.hash === (/^\/(new|review|metrics)/.test(path) ? `#${path}` : "#/") ? "page" : null;
  }
  signOutButton.hidden = !token();
  if (!token()) {
    signInView(root);
    if (event?.detail) fill(root.querySelector(".refusal"), trouble(new Error(event.detail)));
    return;
  }
  keepPlace(root, signal);
  if (event) main.focus({ preventScroll: true });
  const [pattern, view] = VIEWS.find(([candidate]) => candidate.test(path)) ?? VIEWS.at(-1);
  try {
    await view(root, { ...Object.fromEntries(parameters), id: path.match(pattern)?.[1] }, signal);
  } catch (error) {
    if (!signal.aborted) fill(root, h(".empty", trouble(error), h("a", { href: "#/" }, "All runs")));
    if (!(error instanceof Problem || signal.aborted)) throw error;
  }
}

addEventListener("hashchange", route);
addEventListener("signedout", route);
signOutButton.addEventListener("click", () => signOut());
route();
