// Makes Vitest run once, keep to the files that a run asks for, and report each result.
const { mkdirSync, readFileSync, writeFileSync } = require("fs");
const { join } = require("path");
const { request, inWorkspace, isWanted, newId, add, describe, takeOver, letWrapperGoOn, noteWaivedThreshold } = require("./report.cjs");

const STATUSES = { pass: "passed", fail: "failed" };
const REPLACED = /^(-w|-u|--(no-)?(watch|update|ui|run|passWithNoTests|pass-with-no-tests))(=.*)?$/;
const COVERAGE = /^--(no-)?coverage(\.enabled)?(=.*)?$/;
let asksForCoverage = false;

// Vite refuses to load a file from outside the project, but it leaves one in a `node_modules` to Node.
function reporterModule() {
  const folder = join(__dirname, "node_modules", `reporter-${process.pid}`);
  mkdirSync(folder, { recursive: true });
  const source = `import hooks from ${JSON.stringify(__filename)};\nexport default hooks.Reporter;\n`;
  writeFileSync(join(folder, "index.mjs"), source);
  return join(folder, "index.mjs");
}

function hook() {
  // Vitest ignores what follows `--`, and refuses a switch that is given twice.
  const given = process.argv.slice(2);
  const end = given.includes("--") ? given.indexOf("--") : given.length;
  const own = given.slice(0, end);
  if (["list", "bench", "init"].includes(own[0])) return;
  takeOver();
  letWrapperGoOn();
  asksForCoverage = own.some((word) => COVERAGE.test(word));
  const isOurs = (word) => REPLACED.test(word) || (!request.coverage && COVERAGE.test(word));
  const isReplaced = (word, place) => isOurs(word) || (/^(true|false)$/.test(word) && isOurs(own[place - 1]));
  const kept = own.filter((word, place) => !isReplaced(word, place));
  if (["watch", "dev"].includes(kept[0])) kept[0] = "run";
  const reporters = ["--reporter=default", `--reporter=${reporterModule()}`];
  const options = ["--run", "--passWithNoTests", ...(request.coverage ? [] : ["--no-coverage.enabled"]), ...reporters];
  process.argv.splice(2, Infinity, ...kept, ...options, ...given.slice(end));
}

// Our own switch has overwritten the setting that turns coverage on, so that is looked for in its file.
function hasThreshold(vitest) {
  const { thresholds, lines, branches, functions, statements } = vitest.config.coverage || {};
  const file = (vitest.vite || vitest.server)?.config?.configFile;
  const isOn = asksForCoverage || (file && /\benabled\s*:/.test(readFileSync(file, "utf8")));
  return isOn && (Object.keys(thresholds || {}).length || lines || branches || functions || statements);
}

class Reporter {
  reported = new Set();
  projectsOf = new Map();

  onInit(vitest) {
    this.vitest = vitest;
    if (!request.coverage && hasThreshold(vitest)) noteWaivedThreshold();
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = Number(request.stop);
      config.snapshotOptions.updateSnapshot = "none";
    }
    for (const project of vitest.projects) {
      const find = project.globTestFiles.bind(project);
      const wanted = (files) => {
        for (const file of files) this.projectsOf.set(file, (this.projectsOf.get(file) || new Set()).add(project));
        return files.filter(isWanted);
      };
      project.globTestFiles = async (...options) => {
        const found = await find(...options);
        if (Array.isArray(found)) return wanted(found);
        return { ...found, testFiles: wanted(found.testFiles), typecheckTestFiles: wanted(found.typecheckTestFiles) };
      };
    }
  }

  onTestModuleEnd({ task }) {
    if (task) this.reportFile(task);
  }

  onTestRunEnd(_, errors) {
    this.onFinished(_, errors);
  }

  // Versions before 3 call only this.
  onFinished(_, errors = []) {
    for (const file of this.vitest.state.getFiles()) this.reportFile(file);
    for (const error of errors.filter((each) => !this.reported.has(each))) {
      this.reported.add(error);
      const id = newId(error.VITEST_TEST_PATH || this.vitest.config.root, ["unhandled error"]);
      add({ id, status: "error", message: describe(error) });
    }
  }

  reportFile(file) {
    if (this.reported.has(file.id)) return;
    this.reported.add(file.id);
    const messageOf = (task) => (task.result?.errors || []).map(describe).join("\n");
    const visit = (task, titles) => {
      if (!task.tasks) {
        const status = STATUSES[task.result?.state] || "skipped";
        // A test that a stopped run never reached has no result.
        if (status === "skipped" && request.stop && task.mode === "run" && task.result?.state !== "skip") return;
        const seconds = (task.result?.duration || 0) / 1000;
        return add({ id: newId(file.filepath, titles), status, seconds, message: messageOf(task) });
      }
      if (task.result?.state === "fail" && messageOf(task)) {
        const id = [inWorkspace(file.filepath), ...(task === file ? [] : titles)].join("::");
        add({ id, status: "error", message: messageOf(task), load_error: task === file && !task.tasks.length });
      }
      for (const child of task.tasks) visit(child, [...titles, child.name].filter(Boolean));
    };
    // Projects may share a file, and they finish in any order.
    visit(file, this.projectsOf.get(file.filepath)?.size > 1 ? [file.projectName] : []);
  }
}

module.exports = { hook, Reporter };
