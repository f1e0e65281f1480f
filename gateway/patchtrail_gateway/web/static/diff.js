// Shows a diff that git wrote, file by file.

import { h } from "./dom.js";
import { collapsible } from "./parts.js";

const LONGEST_OPEN = 400;
const MOST_OPEN = 20;
const KINDS = { "+": "added", "-": "removed", " ": "same" };

/** Git writes unusual bytes of a path as octal escapes. */
function unquoted(path) {
  if (!path.startsWith('"')) return path;
  const parts = path.slice(1, -1).match(/\\[0-7]{3}|\\.|[^\\]+/g);
  const bytes = parts.flatMap((part) =>
    /^\\\d/.test(part) ? parseInt(part.slice(1), 8) : [...new TextEncoder().encode(part.replace(/^\\(["\\])/, "$1"))],
  );
  return new TextDecoder().decode(Uint8Array.from(bytes));
}

function parse(text) {
  const files = [];
  let file, before, after;
  for (const line of text.split(/\r?\n/)) {
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (line.startsWith("diff --git ")) {
      files.push((file = { path: unquoted(line.match(/"?b\/(?!.* "?b\/).*$/)[0]).slice(2), notes: [], lines: [] }));
    } else if (hunk) {
      [before, after] = hunk.slice(1).map(Number);
      file.lines.push({ kind: "hunk", text: line.replace(/^@@.*?@@ ?/, "") });
    } else if (!file.lines.length) {
      // The first line is ambiguous if a path has " b/" in it. These are not.
      const named = line.match(/^(?:---|\+\+\+) ("?[ab]\/[^\t]*)/);
      if (named) file.path = unquoted(named[1]).slice(2);
      file.notes.push(
        ...(line.match(/^(new file|deleted file|new mode .*|rename from .*)|(?<=^GIT )binary/)?.slice(0, 1) ?? []),
      );
    } else if (KINDS[line[0]]) {
      file.lines.push({
        kind: KINDS[line[0]],
        text: line.slice(1),
        before: line[0] !== "+" && before++,
        after: line[0] !== "-" && after++,
      });
    }
  }
  return files;
}

/** Where one line replaces one line, the part that differs is marked. */
function marked(lines, index) {
  const { kind, text } = lines[index];
  const start = kind === "added" ? index - 1 : index;
  const kinds = [-1, 0, 1, 2].map((offset) => lines[start + offset]?.kind);
  if (kinds[1] !== "removed" || kinds[2] !== "added" || kinds[0] === "removed" || kinds[3] === "added") return text;
  const [own, other] = [text, lines[kind === "added" ? start : start + 1].text].map(
    (line) => line.match(/\w+|\W/gu) ?? [],
  );
  const shared = Math.min(own.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shared && own[head] === other[head]) head++;
  while (tail < shared - head && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return [own.slice(0, head).join(""), h("mark", own.slice(head, end).join("")), own.slice(end).join("")];
}

function table(lines) {
  const row = (line, index) =>
    h(`tr.${line.kind}`, h("td", line.before), h("td", line.after), h("td", marked(lines, index)));
  return h(".code", h("table", h("tbody", lines.map(row))));
}

/** The change itself comes first, and the `frozen` reproduction after it. */
export function diffView(text, frozen) {
  const files = parse(text).sort((one, other) => frozen.includes(one.path) - frozen.includes(other.path));
  return files.map(({ path, notes, lines }, index) => {
    const [added, removed] = ["added", "removed"].map((kind) => lines.filter((line) => line.kind === kind).length);
    const remarks = frozen.includes(path) ? [...notes, "frozen before the patch was written"] : notes;
    const size = h("span.size", added && h("span.good", `+${added}`), removed && h("span.bad", `−${removed}`));
    const summary = [h("span.mono", path), h("span.outcome", remarks.join(", ")), size];
    return h(
      ".file",
      collapsible(summary, () => table(lines), lines.length <= LONGEST_OPEN && index < MOST_OPEN),
    );
  });
}
