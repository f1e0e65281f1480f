// Where a completed run's change is, and how to take it.

import { getBytes } from "./api.js";
import { fill, h } from "./dom.js";
import { download, outside } from "./parts.js";

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function copyable(command) {
  const code = h("code", command);
  // A page that is not served over HTTPS has no clipboard, so the command is also selected.
  const copy = async ({ target }) => {
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(command).then(() => fill(target, "Copied"), console.debug);
  };
  return h(".copyable", code, h("button", { onclick: copy }, "Copy"));
}

function whereabouts({ run_id: id, repo, mode, branch, pull_request: pullRequest }, file) {
  if (pullRequest) return h("p", "The change is in ", outside(pullRequest, "a pull request"), ".");
  if (mode === "in_place") {
    const where = h("p", "The change was written to the working tree of ", h("code", repo), ". To take it out:");
    return [where, copyable(`patchtrail rollback ${id} --repo ${quoted(repo)}`)];
  }
  if (branch && repo.startsWith("/")) {
    const where = h("p", "The change is on the branch ", h("code", branch), " of ", h("code", repo), ". To merge it:");
    return [where, copyable(`git -C ${quoted(repo)} merge ${quoted(branch)}`)];
  }
  return [h("p", "Nothing was pushed. Download the patch, and apply it in your clone:"), copyable(`git apply ${file}`)];
}

export function delivery({ report, events }) {
  if (report.task.status !== "completed" || events[0].event.candidate) return null;
  const file = `patchtrail-${report.run_id}.diff`;
  const save = download("Download the patch", file, () => getBytes(`/runs/${report.run_id}/diff`));
  const accepting = !report.verdict && h("small", "Accept only records your verdict. It merges nothing.");
  return h(".delivery", whereabouts(report, file), h(".facts", save, accepting));
}
