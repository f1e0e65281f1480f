// A reporter for Node's own runner.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import report from "./report.cjs";

const absolute = (file) => (file.startsWith("file:") ? fileURLToPath(file) : resolve(file));

report.letWrapperGoOn();

export default async function* (events) {
  const titles = [];
  const errorOutput = new Map();
  const withTests = new Set();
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
    const message = (isFile && errorOutput.get(file)) || report.describe(error?.cause ?? error);
    const id = isFile ? report.inWorkspace(file) : report.newId(file, [...titles.slice(0, data.nesting), data.name]);
    report.add({ id, status, seconds: milliseconds / 1000, message, load_error: isFile && !withTests.has(file) });
    withTests.add(file);
    if (report.request.stop && (status === "failed" || status === "error")) process.exit(1);
  }
}
