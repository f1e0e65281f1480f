// Makes Jest run once, keep to the files that a run asks for, and report each result. This file is also its reporter.
const { request, inWorkspace, isWanted, newId, add, describe, takeOver, letWrapperGoOn, noteWaivedThreshold, endIfRed } = require("./report.cjs");

const STATUSES = { passed: "passed", failed: "failed" };

class Reporter {
  constructor({ coverageThreshold }) {
    this.hasThreshold = Object.keys(coverageThreshold || {}).length > 0;
  }

  async onRunComplete() {
    if (this.hasThreshold && !request.coverage && (await Reporter.measuresCoverage().catch(() => true))) noteWaivedThreshold();
  }

  onTestResult({ path, context }, { testResults, testExecError, failureMessage }) {
    if (testExecError) {
      const message = failureMessage || describe(testExecError);
      add({ id: inWorkspace(path), status: "error", message, load_error: !testResults.length });
    }
    // Projects may share a file, and they finish in any order.
    const project = Reporter.isShared(path) ? [context.config.displayName?.name || context.config.id] : [];
    for (const test of testResults) {
      add({
        id: newId(path, [...project, ...test.ancestorTitles, test.title].filter(Boolean)),
        status: STATUSES[test.status] || "skipped",
        seconds: (test.duration || 0) / 1000,
        message: (test.failureMessages || []).join("\n"),
      });
    }
  }

  static hook(core, requireBeside) {
    function runCLI(argv, ...rest) {
      if (process.env.PATCHTRAIL_REPORTING) return core.runCLI(argv, ...rest);
      takeOver();
      letWrapperGoOn();
      keepToWantedFiles(core.SearchSource.prototype);
      // With `ci` no snapshot is written, so a missing one fails.
      const once = { watch: false, watchAll: false, ci: true, updateSnapshot: false, passWithNoTests: true };
      const plain = { ...(request.coverage ? {} : { coverage: false, collectCoverage: false }), bail: Number(request.stop) };
      Reporter.measuresCoverage = async () =>
        (await requireBeside("jest-config").readConfigs(argv, ...rest)).globalConfig.collectCoverage;
      return core.runCLI({ ...argv, ...once, ...plain, reporters: ["default", __filename] }, ...rest).finally(endIfRed);
    }
    return Object.create(core, { runCLI: { value: runCLI, enumerable: true } });
  }

  // Before version 24, Jest has no core to wrap, so it is told the same by its arguments.
  static hookOld(cli, requireBeside) {
    function run() {
      takeOver();
      keepToWantedFiles(requireBeside("../build/jest").SearchSource.prototype);
      Reporter.measuresCoverage = async () => true;
      const once = ["--watch=false", "--watchAll=false", "--ci", "--updateSnapshot=false", "--passWithNoTests"];
      const plain = request.coverage ? [] : ["--coverage=false", `--testFailureExitCode=${Number(!request.wrapped)}`];
      process.argv.push(...once, ...plain, `--bail=${request.stop}`, "--reporters=default", `--reporters=${__filename}`);
      return cli.run().then(endIfRed);
    }
    return { ...cli, run };
  }

  static isShared(path) {
    return projectsOf.get(path) > 1;
  }
}

const projectsOf = new Map();

function keepToWantedFiles(source) {
  const find = source.getTestPaths;
  source.getTestPaths = async function (...options) {
    const found = await find.apply(this, options);
    for (const { path } of found.tests) projectsOf.set(path, (projectsOf.get(path) || 0) + 1);
    return { ...found, tests: found.tests.filter((test) => isWanted(test.path)) };
  };
}

module.exports = Reporter;
