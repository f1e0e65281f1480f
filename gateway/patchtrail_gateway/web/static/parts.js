// Small pieces that several views share.

import { fill, h, svg } from "./dom.js";
import { ago, capital } from "./format.js";

const MARKS = {
  good: ["passed", "M3.5 8.5l3 3 6-7"],
  bad: ["failed", "M4.5 4.5l7 7m0-7l-7 7"],
  idle: ["not reached", "M5 8h6"],
  busy: ["running", "M8 3a5 5 0 1 1-5 5"],
};
const TONES = {
  completed: "good",
  answered: "good",
  accepted: "good",
  merged: "good",
  failed: "bad",
  waiting: "warn",
  sent_back: "warn",
  running: "busy",
};

export function mark(tone, label = MARKS[tone][0]) {
  const attributes = { viewBox: "0 0 16 16", role: "img", "aria-label": label };
  return svg(`svg.mark.${tone}`, attributes, svg("path", { d: MARKS[tone][1] }));
}

export const status = (name) => h(`span.status.${TONES[name] ?? "idle"}`, capital(name));
export const gateTone = (gate) => (gate.passed ? "good" : gate.events.length ? "bad" : "idle");
export const when = (time) => h("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));
export const runLink = (id) => h("a.mono", { href: `#/runs/${id}` }, id);
export const bullets = (items) =>
  items.length &&
  h(
    "ul.bullets",
    items.map((item) => h("li", item)),
  );
/** A sentence of the gateway's, which puts commands in backticks. */
export const said = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
export const trouble = (error) => h("p.error", { role: "alert" }, said(error.message));

/** An external link. Any scheme but http and https stays text. */
export const outside = (url, text) =>
  /^https?:\/\//i.test(url) ? h("a", { href: url, rel: "noreferrer" }, text) : url;

/** Text that scrolls, and so must be reachable by keyboard. */
export const output = (text) => h("pre.output", { tabindex: 0 }, text.trimEnd() || "(no output)");

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

/** A collapsed section whose content is fetched when it is first opened. */
export function collapsible(summary, draw, open = false) {
  const body = h(".folded");
  const load = () =>
    Promise.resolve()
      .then(draw)
      .catch(trouble)
      .then((content) => fill(body, content));
  const details = h("details", { open }, h("summary", summary), body);
  if (open) load();
  else details.addEventListener("toggle", load, { once: true });
  return details;
}

/** A form that waits for `submit`, and shows why if it is refused. */
export function form(submit, ...children) {
  const refusal = h(".refusal");
  const element = h("form", children, refusal);
  let busy = false;
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    element.ariaBusy = busy = true;
    fill(refusal);
    await submit(Object.fromEntries(new FormData(element))).catch((error) =>
      fill(refusal, trouble(error)).scrollIntoView({ block: "nearest" }),
    );
    element.ariaBusy = busy = false;
  });
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) element.requestSubmit();
  });
  return element;
}

export function dialog(title, ...children) {
  const close = h("button.quiet", { type: "button", onclick: () => element.close() }, "Close");
  const element = h(
    "dialog",
    { "aria-label": title, onclose: () => element.remove() },
    h("header", h("h2", title), close),
    children,
  );
  document.querySelector("main").append(element);
  element.showModal();
  return element;
}

/** Links that choose one of a few values of a view's parameter. */
export function choices(label, options, chosen, href) {
  const link = ([value, text]) =>
    h("a", { href: href(value), "aria-current": value === (chosen ?? "") && "true" }, text);
  return h("nav.choices", { "aria-label": label }, options.map(link));
}

/** A button that saves what `read` gives as a file. A link would not do, because it cannot send the token. */
export function download(label, name, read) {
  const save = async () => {
    const href = URL.createObjectURL(await read());
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return form(save, h("button", label));
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
