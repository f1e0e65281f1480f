// The plan as a graph, from the frozen reproduction to the tests. A node sits one column after its last dependency.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT, COLUMN, ROW] = [92, 26, 132, 36];

export function taskGraph(nodes, testsTone) {
  const first = { id: "reproduce", tone: "good", after: [] };
  const steps = nodes.map((node) => ({ ...node }));
  for (const step of steps)
    step.after = step.after.length ? steps.filter(({ id }) => step.after.includes(id)) : [first];
  const last = {
    id: "test",
    tone: testsTone,
    after: steps.filter((step) => !steps.some(({ after }) => after.includes(step))),
  };
  const all = [first, ...steps, last];

  const depth = (node) => (node.depth ??= Math.max(-1, ...node.after.map(depth)) + 1);
  const columns = Array.from({ length: depth(last) + 1 }, (_, column) => all.filter((node) => depth(node) === column));
  const rows = Math.max(...columns.map((column) => column.length));
  columns.forEach((column, x) => {
    column.forEach((node, y) =>
      Object.assign(node, { x: 1 + x * COLUMN, y: (y + (rows - column.length + 1) / 2) * ROW }),
    );
  });

  const edge = (from, to) => {
    const middle = to.x - (COLUMN - WIDTH) / 2;
    return svg("path", {
      d: `M${from.x + WIDTH} ${from.y}H${to.x - COLUMN + WIDTH}C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`,
    });
  };
  const box = ({ id, tone, x, y }) =>
    svg(
      `g.${tone}`,
      svg("rect", { x, y: y - HEIGHT / 2, width: WIDTH, height: HEIGHT, rx: 6 }),
      svg("text", { x: x + WIDTH / 2, y }, id.slice(0, 12)),
    );
  const label = all.slice(1).map(({ id, after }) => `${id} after ${after.map((node) => node.id).join(" and ")}`);
  const size = { width: last.x + WIDTH + 1, height: rows * ROW };
  const edges = all.map((to) => to.after.map((from) => edge(from, to)));
  return h(".graph", svg("svg", { ...size, role: "img", "aria-label": label.join("; ") }, edges, all.map(box)));
}
