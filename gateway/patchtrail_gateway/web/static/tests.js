// The proof: the same tests red on the base and green on the patch, with their logs.

import { artifact } from "./api.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { runLog } from "./log.js";
import { bullets, collapsible, mark } from "./parts.js";

const MOST_LISTED = 20;
/** The runs to set side by side; the first pair that the report has. */
const PAIRS = [
  ["reproduction-red", "reproduction-patched"],
  ["new-tests-base", "new-tests-patched"],
  ["base", "patched"],
];
const ON_THE_BASE = /(^|-)base(-|$)|^reproduction-red$/;
const GROUPS = [
  ["changed_expectations", "idle", "now expects something else"],
  ["broken", "bad", "passed before, fails now"],
  ["still_red", "bad", "still fails"],
  ["fixed", "good", "failed before, passes now"],
  ["flaky", "idle", "flaky, not counted"],
  ["failing_on_base", "idle", "fails on the base too"],
  ["allowed", "idle", "deleted or skipped, as a person allowed"],
  ["skipped", "idle", "skipped on the base too"],
  ["not_loaded", "idle", "not run: it cannot run in the sandbox"],
  ["too_slow", "idle", "not run: it did not fit in the time budget"],
];

const ending = (run) =>
  `${run.limit ? `hit the ${run.limit} limit` : `exit ${run.exit_status}`} · ${duration(run.seconds)}`;

async function figure(title, label, run) {
  const caption = h("figcaption", h("b", title), ending(run));
  return h(`figure.run-log.${run.exit_status ? "bad" : "good"}`, caption, await runLog(label, run));
}

/** The labels of the runs on the base and on the patch that show the verdict: those of a refused test, in any shard. */
function evidence({ runs, broken, still_red: stillRed }) {
  const [refused, labels] = [new Set([...broken, ...stillRed]), Object.keys(runs)];
  const usual = PAIRS.find((pair) => runs[pair[1]]) ?? [];
  if (!refused.size) return usual;
  const has = (label, wanted) => runs[label].cases.some((test) => refused.has(test.id) && wanted(test.status));
  const [onBase, onPatch] = [true, false].map((side) => labels.filter((label) => ON_THE_BASE.test(label) === side));
  return [
    onBase.find((label) => has(label, (status) => !broken.length || status === "passed")),
    onPatch.find((label) => has(label, (status) => status !== "passed")) ??
      onPatch.find((label) => runs[label].exit_status && !runs[label].lint) ??
      usual[1],
  ];
}

function listed(stored) {
  const not_loaded = (stored.not_run ?? []).filter((file) => !stored.too_slow.includes(file));
  const report = { allowed: [], skipped: [], ...stored, not_loaded };
  return GROUPS.map(([name, tone, meaning]) => {
    const line = (id) => h("li", mark(tone, meaning), h("p", h("span.mono", id), " ", h("span.outcome", meaning)));
    const rest = report[name].slice(MOST_LISTED);
    const more =
      rest.length &&
      h(
        "li",
        h("span"),
        collapsible(`${rest.length} more`, () => bullets(rest)),
      );
    return [report[name].slice(0, MOST_LISTED).map(line), more];
  });
}

export async function testsView(runState) {
  const [{ report: ref }, { diagnosis }] = [runState.result("compare"), runState.result("diagnose")];
  if (!ref) {
    const red = diagnosis && (await artifact(diagnosis)).red;
    return red && h(".logs", await figure("On the base", "reproduction", red));
  }
  const report = await artifact(ref);
  const shown = evidence(report).map(
    (label, index) => report.runs[label] && figure(index ? "With the patch" : "On the base", label, report.runs[label]),
  );
  const whole = ([label, run]) =>
    collapsible([label, h("span.outcome", ending(run))], async () => [
      h("p", h("code.command", run.command)),
      await runLog(label, run),
    ]);
  const hunks = report.unproven_hunks.map(({ path, start }) => `${path}:${start}`);
  const left = report.test_files_left_out
    ? `; ${count(report.test_files_left_out, "test file")} did not run`
    : report.ended_early
      ? ", until the first refusal"
      : "";
  return [
    h("ul.marked.tight", listed(report)),
    h(".logs", await Promise.all(shown)),
    hunks.length && h("p.warn", "No new test notices if these hunks are undone: ", h("span.mono", hunks.join(", "))),
    collapsible(`${count(report.ran.length, "test")} ran in fresh sandboxes${left}`, () =>
      Object.entries(report.runs).map(whole),
    ),
  ];
}
