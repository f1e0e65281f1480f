// A command's log: in its own colours, and open at the failure.

import { blob, getBytes } from "./api.js";
import { h } from "./dom.js";
import { dialog, download } from "./parts.js";

/** A terminal's control sequence, or a link. The group is what a sequence that sets colours asks for. */
const ESCAPE = /\x1b\[(?:([\d;]*)m|[0-?]*[ -/]*[@-~])|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const COLOURS = ["idle", "bad", "good", "warn", "busy", "busy", "busy", ""];
/** How runners begin the report of a failure, and failing that, any line that tells of one. */
const FAILURES = [
  /^(=+ (FAILURES|ERRORS) =|(FAIL|ERROR): |--- FAIL|---- .* stdout|\s*● .* › |\s*not ok |\s*\d+ failing|.*Failed Tests)/,
  /\b(FAIL(ED|URE)?|ERROR|Traceback|panicked)\b|Error\b/,
];

function styled({ colour, bold }, codes) {
  const numbers = codes.split(";").map(Number);
  while (numbers.length) {
    const code = numbers.shift();
    if (code === 38 || code === 48) numbers.splice(0, numbers[0] === 5 ? 2 : 4);
    if ([0, 38, 39].includes(code)) colour = "";
    if ([0, 1, 22].includes(code)) bold = code === 1;
    if (/^[39][0-7]$/.test(code)) colour = COLOURS[code % 10];
  }
  return { colour, bold };
}

export function logText(text, failed = false) {
  const lines = (text.trimEnd() || "(no output)").split(/\r?\n/);
  const plain = lines.map((line) => line.replace(ESCAPE, ""));
  const found = FAILURES.map((pattern) => (failed ? plain.findIndex((line) => pattern.test(line)) : -1));
  const start = found.find((index) => index >= 0);
  let style = {};
  const pieces = (line) =>
    line.split(ESCAPE).map((part, index) => {
      if (index % 2 === 0) return style.colour || style.bold ? h(`span.${style.colour ?? ""}.${style.bold ? "bold" : ""}`, part) : part;
      if (part != null) style = styled(style, part);
      return null;
    });
  const rows = lines.map((line, index) => [index === start ? h("mark", pieces(line)) : pieces(line), "\n"]);
  const element = h("pre.output.log", { tabindex: 0 }, rows);
  // It can be scrolled only once it is laid out. With no failure to show, a runner's verdict is at the end.
  const shown = new ResizeObserver(() => {
    if (!element.clientHeight) return;
    element.scrollTop = start == null ? element.scrollHeight : element.querySelector("mark").offsetTop - 24;
    shown.disconnect();
  });
  shown.observe(element);
  return element;
}

/** The log of one of a report's runs, with its buttons. */
export async function runLog(label, run) {
  const [text, failed] = [await blob(run.log), Boolean(run.exit_status)];
  const enlarge = () => dialog(label, logText(text, failed)).classList.add("full");
  const save = download("Download", `${label}.log`, () => getBytes(`/blobs/${run.log.blob}`));
  return [logText(text, failed), h(".log-buttons", h("button", { onclick: enlarge }, "Enlarge"), save)];
}
