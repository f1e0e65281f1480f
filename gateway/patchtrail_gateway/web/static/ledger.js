// The record itself: any event, with what it refers to.

import { artifact, blob } from "./api.js";
import { h } from "./dom.js";
import { duration } from "./format.js";
import { dialog, fold, output } from "./parts.js";

const json = (value) => output(JSON.stringify(value, null, 2));

function* references(value, path) {
  if (typeof (value?.artifact ?? value?.blob) === "string" && Object.keys(value).length === 1) yield [path, value];
  else if (value && typeof value === "object") {
    for (const [key, item] of Object.entries(value)) yield* references(item, path ? `${path}.${key}` : key);
  }
}

/** A value, and under it a fold for each thing that it names. */
function explored(value, openFirst) {
  const content = async (ref) => (ref.blob ? output(await blob(ref)) : explored(await artifact(ref)));
  const named = [...references(value, "")].map(([path, ref], index) =>
    fold(h("code", path), () => content(ref), openFirst && !index),
  );
  return [json(value), named];
}

export function showEvent({ events }, seq) {
  const { type, producer, at, hash, event } = events[seq - 1];
  const facts = h(
    ".facts.dotted",
    h("span", producer),
    h("span", new Date(at).toLocaleString()),
    h("span.mono", { title: hash }, `hash ${hash.slice(0, 16)}`),
  );
  dialog(`Event ${seq}: ${type}`, facts, explored(event, true)).classList.add("wide");
}

export function eventLink(trail, seq) {
  return h("button.link.seq", { "aria-label": `Event ${seq}`, onclick: () => showEvent(trail, seq) }, `#${seq}`);
}

export function eventLog(trail) {
  const row = ({ seq, type, producer, at, event }) => {
    const cells = [eventLink(trail, seq), [type, " ", h("span.muted", event.stage ?? event.step)], producer];
    return h(
      "tr",
      [...cells, duration((Date.parse(at) - Date.parse(trail.events[0].at)) / 1000)].map((cell) => h("td", cell)),
    );
  };
  const summary = trail.ended ? `${trail.events.length} events, each chained to the one before` : "The events so far";
  return [h("h2", "Ledger"), fold(summary, () => h("table.events", h("tbody", trail.events.map(row))))];
}
