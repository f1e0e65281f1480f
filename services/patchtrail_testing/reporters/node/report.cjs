// What a run asks of a JavaScript runner, and the report that it writes.
const { appendFileSync, readFileSync } = require("fs");
const { delimiter, dirname, join, relative, resolve } = require("path");

const scratch = dirname(__dirname);
const request = JSON.parse(readFileSync(join(scratch, "request.json"), "utf8"));
const only = request.only && new Set(request.only);
const without = new Set(request.without);
const report = join(scratch, "reports", `${Date.now()}-${process.pid}.jsonl`);
const startFolder = process.cwd();
const occurrences = new Map();
let isRed = false;

const inWorkspace = (file) => relative("/workspace", resolve(startFolder, file));
const isWanted = (file) => !without.has(inWorkspace(file)) && (!only || only.has(inWorkspace(file)));

// Tests may share a title, and one that fails must not speak for the others.
function newId(file, titles) {
  const id = [inWorkspace(file), ...titles].join("::");
  occurrences.set(id, (occurrences.get(id) || 0) + 1);
  return occurrences.get(id) > 1 ? `${id}[${occurrences.get(id)}]` : id;
}

function add(line) {
  isRed = isRed || line.status === "failed" || line.status === "error";
  const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
  appendFileSync(report, JSON.stringify(line, wellFormed) + "\n");
}

function describe(error) {
  const { message = "", stack = "" } = Object(error);
  return (String(stack).includes(message) ? String(stack) : `${message}\n${stack}`) || String(error || "");
}

// A part of the suite cannot reach the coverage that is asked of the whole, so that gets a run of its own.
const noteWaivedThreshold = () => appendFileSync(join(scratch, "reports", "waived-threshold"), "");

// Only the outermost runner reports, so the processes that its tests start are left alone.
function takeOver() {
  const path = (process.env.PATH || "").split(delimiter).filter((folder) => folder !== join(scratch, "bin"));
  Object.assign(process.env, { PATCHTRAIL_REPORTING: "1", CI: process.env.CI || "1", PATH: path.join(delimiter) });
}

// Once the failures are on record, a wrapper's exit status is left to speak of its other steps.
function letWrapperGoOn() {
  if (!request.wrapped) return;
  const emit = process.emit;
  process.emit = function (event, ...details) {
    const result = emit.call(this, event, ...details);
    if (event === "exit" && isRed) process.exitCode = 0;
    return result;
  };
}

// A test that fails often leaves a server or a timer open, and its runner would wait for that until the time limit.
function endIfRed() {
  if (isRed) setTimeout(() => process.exit(), 2000).unref();
}

module.exports = { request, inWorkspace, isWanted, newId, add, describe, takeOver, letWrapperGoOn, noteWaivedThreshold, endIfRed };
