// A reporter for Node's test runner that writes one JSON line per result.
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const absolute = (file) => (file.startsWith("file:") ? fileURLToPath(file) : resolve(file));

export default async function* report(events) {
  const titles = [];
  const errorOutput = new Map();
  for await (const { type, data } of events) {
    if (!data?.file) continue;
    const file = absolute(data.file);
    if (type === "test:stderr") errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message + "\n").slice(-8000));
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, duration_ms: milliseconds = 0, type: kind } = data.details;
    const isFile = data.nesting === 0 && resolve(data.name) === file;
    const status = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : isFile ? "error" : "failed";
    // A file or a suite is no test; it is reported only for trouble of its own.
    if ((isFile || kind === "suite") && (status === "passed" || error?.failureType === "subtestsFailed")) continue;
    const cause = error?.cause ?? error ?? "";
    const message = (isFile && errorOutput.get(file)) || String(cause.stack ?? cause);
    const id = [relative("/workspace", file), ...(isFile ? [] : [...titles.slice(0, data.nesting), data.name])].join("::");
    yield JSON.stringify({ id, status, seconds: milliseconds / 1000, message: message.toWellFormed?.() ?? message }) + "\n";
  }
}
