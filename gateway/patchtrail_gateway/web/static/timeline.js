// The stages in time, each with its duration and its cost.

import { h } from "./dom.js";
import { capital, count, dollars, duration } from "./format.js";
import { showEvent } from "./ledger.js";

function cost({ model_calls: calls, unpriced_calls: unpriced, cost_usd: usd, input_tokens: sent, output_tokens: got }) {
  if (!calls) return "";
  return unpriced || !usd ? `${((sent + got) / 1000).toFixed(sent + got < 10_000 ? 1 : 0)}k tok` : dollars(usd);
}

/** Each span's start and end in seconds of work: time in which nothing ran, such as a wait for a person, is cut out. */
function placed(spans) {
  let [idle, reached] = [0, Date.parse(spans[0]?.started_at)];
  const origin = reached;
  return spans.map((span) => {
    const start = Date.parse(span.started_at);
    const end = Math.max(start, span.ended_at ? Date.parse(span.ended_at) : Date.now());
    idle += Math.max(0, start - reached);
    reached = Math.max(reached, end);
    return { ...span, from: (start - origin - idle) / 1000, to: (end - origin - idle) / 1000 };
  });
}

/** What a stage that is under way last said it was doing. */
function latestWord({ events }, span) {
  const { type, event } = events.findLast((message) => message.cause === span.request) ?? {};
  if (type === "WorkBegun") return event.text;
  if (type !== "CallProgressed") return capital(span.activity);
  if (event.activity === "retrying") return `The model server failed; trying again in ${duration(event.pause_s)}`;
  if (event.activity === "waiting") return "Waiting for the model";
  return `The model is ${event.activity}: ${count(event.output_tokens, "token")}`;
}

export function timeline(runState) {
  const spans = placed(runState.spans.filter((span) => runState.event(span.request)));
  const whole = Math.max(0.001, ...spans.map((span) => span.to));
  const restarts = runState.ofType("Reopened").map((message) => message.seq);
  const row = (span, index) => {
    const again = restarts.some((seq) => spans[index - 1]?.request < seq && seq < span.request);
    const seq = runState.event(span.result) ? span.result : span.request;
    const time = span.state === "inherited" ? "kept" : duration(span.to - span.from);
    const bar = h(`i.${span.usage.model_calls ? "model" : ""}`, {
      "--from": span.from / whole,
      "--to": span.to / whole,
    });
    const cells = [
      h("span.name", span.stage, span.node && h("small", ` ${span.node}`)),
      h("span.track", bar),
      h("span", time),
      h("span", cost(span.usage)),
    ];
    const button = h(
      "button",
      { title: `${span.service}: ${span.state}`, onclick: () => showEvent(runState, seq) },
      cells,
    );
    const doing = span.state === "running" && h("small.doing", latestWord(runState, span));
    return h(`li.${span.state}.${again ? "again" : ""}`, button, doing);
  };
  const legend = h("p.legend", h("i.model"), "model", h("i"), "no model", h("span", `${duration(whole)} of work`));
  return [h("h2", "Timeline"), h("ol", spans.map(row)), legend];
}
