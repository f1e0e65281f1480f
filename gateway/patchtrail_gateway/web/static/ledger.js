// Shows a run's raw events, with the artifacts that they refer to.

import { artifact, blob } from "./api.js";
import { h } from "./dom.js";
import { duration } from "./format.js";
import { dialog, collapsible, output } from "./parts.js";

const json = (value) => output(JSON.stringify(value, null, 2));

function* references(value, path) {
  if (typeof (value?.artifact ?? value?.blob) === "string" && Object.keys(value).length === 1) yield [path, value];
  else if (value && typeof value === "object") {
    for (const [key, item] of Object.entries(value)) yield* references(item, path ? `${path}.${key}` : key);
  }
}

/** A value, and under it a collapsed section for each artifact or blob that it refers to. */
function explored(value, openFirst) {
  const content = async (ref) => (ref.blob ? output(await blob(ref)) : explored(await artifact(ref)));
  const named = [...references(value, "")].map(([path, ref], index) =>
    collapsible(h("code", path), () => content(ref), openFirst && !index),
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

export function eventLink(runState, seq) {
  return h("button.link.seq", { "aria-label": `Event ${seq}`, onclick: () => showEvent(runState, seq) }, `#${seq}`);
}

export function eventLog(runState) {
  const row = ({ seq, type, producer, at, event }) => {
    const cells = [eventLink(runState, seq), [type, " ", h("span.muted", event.stage ?? event.step)], producer];
    return h(
      "tr",
      [...cells, duration((Date.parse(at) - Date.parse(runState.events[0].at)) / 1000)].map((cell) => h("td", cell)),
    );
  };
  const summary = runState.ended ? `${runState.events.length} events, each chained to the one before` : "The events so far";
  return [h("h2", "Ledger"), collapsible(summary, () => h("table.events", h("tbody", runState.events.map(row))))];
}
