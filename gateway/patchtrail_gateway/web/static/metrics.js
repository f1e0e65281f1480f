// The eight metrics, each with its definition and its course over time.

import { get, query } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { count, day, dollars, number } from "./format.js";
import { choices } from "./parts.js";
import { recentRepos, repoPicker } from "./repos.js";

const RANGES = [
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["", "All time"],
];
const GROUPS = { "How the work went": [0, 4], "What it delivered": [4, 8] };

const shown = (value, unit) => (unit === "usd" ? dollars(value) : `${Math.round(value * 1000) / 10}%`);

function chart(name, { unit, title }, periods) {
  const [first, last] = [periods[0], periods.at(-1)].map((period) => Date.parse(period.start));
  const known = periods.filter((period) => period.values[name] != null);
  const top = unit === "usd" ? Math.max(0.01, ...known.map((period) => period.values[name])) : 1;
  const points = known.map(({ start, runs, values }) => ({
    x: `${first === last ? 50 : (100 * (Date.parse(start) - first)) / (last - first)}%`,
    y: `${100 - (100 * values[name]) / top}%`,
    label: `${day(start)}: ${shown(values[name], unit)}, ${count(runs, "run")}`,
  }));
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${title} over time. ${points.map((point) => point.label).join("; ")}` },
    ["0%", "50%", "100%"].map((y) => svg("line.rule", { x1: 0, x2: "100%", y1: y, y2: y })),
    points.slice(1).map((to, index) => svg("line", { x1: points[index].x, y1: points[index].y, x2: to.x, y2: to.y })),
    points.map(({ x, y, label }) =>
      svg("circle", { cx: x, cy: y, r: points.length > 12 ? 1.5 : 2.5 }, svg("title", label)),
    ),
  );
  const ends = [...new Set([first, last])].map((time) => h("span", day(time)));
  return h("figure", h(".scale", h("span", shown(top, unit)), h("span", "0")), plot, h("figcaption", ends));
}

function card(name, metric, periods) {
  const { title, value, unit, part, whole } = metric;
  const basis = unit === "usd" ? `${dollars(part)} for ${number(whole)}` : `${number(part)} of ${number(whole)}`;
  const partial = whole ? h("p.value", `≥ ${shown(part / whole, unit)}`, h("small", basis)) : h("p.value.none", "No data");
  const figures =
    value == null
      ? [partial, h("p.blank", metric.note)]
      : [h("p.value", shown(value, unit), h("small", basis)), chart(name, metric, periods)];
  const better = metric.better === "lower" && " Lower is better.";
  return h("article.metric", h("h3", title), figures, h("p.definition", metric.definition, better));
}

export async function metricsView(root, { days, repo }) {
  const [stats, repos] = await Promise.all([get("/stats", { days, repo }), recentRepos(repo)]);
  const link = (changed) => `#/metrics?${query({ days, repo, ...changed })}`;
  const cards = Object.entries(stats.metrics).map(([name, metric]) => card(name, metric, stats.periods));
  const period = stats.days_per_period === 1 ? "day" : `${stats.days_per_period} days`;
  fill(
    root,
    h(
      "header.heading",
      h("h1", "Metrics"),
      repoPicker(repos, repo, (value) => link({ repo: value })),
      choices("Time", RANGES, days, (value) => link({ days: value })),
    ),
    h(
      "p.muted",
      `${count(stats.runs, "run")}${stats.answered ? ` (${stats.answered} answered)` : ""}, one point per ${period}. Acceptance and resolution come from people and the forge, never from the gates.`,
    ),
    Object.entries(GROUPS).map(([title, range]) =>
      h("section.group", h("h2", title), h(".metrics", cards.slice(...range))),
    ),
  );
}
