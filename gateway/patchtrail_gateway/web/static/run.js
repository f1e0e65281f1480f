// The live view of one run. It fetches the results that are still valid, and keeps each part up to date.

import { actions, question } from "./actions.js";
import { events, get, Problem, query } from "./api.js";
import { fill, h, slot } from "./dom.js";
import { count, dollars, number, repoName, words } from "./format.js";
import { eventLog } from "./ledger.js";
import { outside, pause, status, trouble, when } from "./parts.js";
import { SECTIONS } from "./sections.js";
import { timeline } from "./timeline.js";
import { verdict } from "./verdict.js";

/** How often to ask for news: of a run at work, and of one that only a person can change. */
const AT_WORK_MS = 400;
const AT_REST_MS = 2000;

/** What is known of a run: its report, its stages' spans and its events. */
class RunState {
  events = [];

  event = (seq) => this.events[seq - 1]?.event;

  /** The spans of a stage whose results are still valid and have been fetched. */
  standing = (stage) => this.spans.filter((span) => span.stage === stage && span.stands && this.event(span.result));

  result = (stage) => this.event(this.standing(stage)[0]?.result) ?? {};

  ofType = (type) => this.events.filter((message) => message.type === type);

  get ended() {
    return !["running", "waiting"].includes(this.report.task.status);
  }
}

function heading({ report }) {
  const { usage, task } = report;
  const facts = [
    h("a", { href: `#/?${query({ repo: report.repo })}`, title: report.repo }, repoName(report.repo)),
    report.branch && ["branch ", h("span.mono", report.branch)],
    report.commit && h("span.mono", { title: report.commit }, report.commit.slice(0, 7)),
    report.pull_request && outside(report.pull_request, "Pull request"),
    task.attempt > 1 && `attempt ${task.attempt}`,
    usage.model_calls && count(usage.model_calls, "model call"),
    usage.model_calls && `${number(usage.input_tokens + usage.output_tokens)} tokens`,
    usage.model_calls && (usage.cost_usd == null ? "price unknown" : dollars(usage.cost_usd)),
    when(report.started_at),
    ...report.actions.map(({ what, by }) => `${words(what)} by ${by}`),
  ];
  return [
    h(".facts", status(task.status), report.verdict && status(report.verdict), h("span.mono", report.run_id)),
    h("h1", report.title),
    h(
      ".facts.dotted",
      facts.map((fact) => fact && h("span", fact)),
    ),
  ];
}

export async function runView(root, { id }, signal) {
  const runState = new RunState();
  const parts = ["header", ".actions", ".verdict", ".question", "aside.timeline", "section.log"];
  const [head, buttons, summary, asking, stages, log] = parts.map((selector) => slot(h(selector)));
  const sections = SECTIONS.map((section) => ({ ...section, ...slot(h("section", { id: section.id, tabindex: -1 })) }));
  const [outage, announcer] = [h("div"), h(".unseen", { role: "status" })];

  async function drawTimeline() {
    const clock = runState.spans.some((span) => span.state === "running") && Math.floor(Date.now() / 1000);
    const buttonsOf = () => [...stages.element.querySelectorAll("button")];
    const focused = buttonsOf().indexOf(document.activeElement);
    await stages.show([runState.spans, runState.events.length, clock], () => timeline(runState));
    buttonsOf()[focused]?.focus({ preventScroll: true });
  }

  async function draw() {
    [runState.report, runState.spans] = await Promise.all([get(`/runs/${id}`), get(`/runs/${id}/timeline`)]);
    const { report } = runState;
    if (signal.aborted || !runState.events.length) return;
    document.title = `${report.title} · Patchtrail`;
    const news = `The run is ${report.task.status}.`;
    if (announcer.textContent !== news) fill(announcer, news);
    const state = [report.task.status, report.verdict];
    const undelivered = runState.ended && report.task.status !== "completed";
    await Promise.all([
      head.show(report, () => heading(runState)),
      buttons.show([state, runState.ofType("RunEnded").length], () => actions(runState, redraw)),
      summary.show(
        [state, report.task, report.gates, report.branch, report.redone_by, report.tests, runState.ofType("Classified").length],
        () => verdict(runState),
      ),
      asking.show([report.task.question, runState.ofType("Asked").length], () => question(runState, redraw)),
      drawTimeline(),
      log.show([runState.ended, runState.ended && runState.events.length], () => eventLog(runState)),
      ...sections.map(({ title, stages: sources, draw: drawSection, show }) =>
        show([undelivered, sources.map((stage) => runState.standing(stage).map((span) => span.result))], async () => {
          const content = await drawSection(runState).catch(dropped);
          return content && [h("h2", title), content];
        }),
      ),
    ]);
  }

  // Draws never overlap, so an older one cannot paint over a newer one.
  let drawing = Promise.resolve();
  const redraw = () => (drawing = drawing.then(draw, draw));

  await redraw();
  const story = h(
    ".story",
    sections.map((section) => section.element),
    log.element,
  );
  const top = h(".top", head.element, buttons.element);
  fill(root, outage, announcer, top, h(".columns", h(".lead", summary.element, asking.element), stages.element, story));
  while (!signal.aborted) {
    try {
      const news = await events(id, runState.events.length, signal);
      runState.events.push(...news);
      await (news.length || outage.firstChild ? redraw() : drawTimeline());
      fill(outage);
    } catch (error) {
      fill(outage, trouble(error instanceof Problem ? error : new Error("The connection was lost. Trying again…")));
    }
    await pause(runState.report.task.status === "running" ? AT_WORK_MS : AT_REST_MS);
  }
}

/** Retention may have dropped an artifact. The rest of the page is still shown. */
function dropped(error) {
  if (error.status !== 404) throw error;
  return h("p.muted", error.message);
}
