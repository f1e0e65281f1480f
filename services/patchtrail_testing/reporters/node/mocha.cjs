// Makes Mocha keep to the files that a run asks for, outlive one that cannot be loaded, and report each result.
const { readFileSync } = require("fs");
const { request, inWorkspace, isWanted, newId, add, describe, takeOver, letWrapperGoOn, endIfRed } = require("./report.cjs");

const DEFINES_TESTS = /^(describe|context|it|suite|test)\b/m;
const AFFECTS_OTHERS = /^(before|after|setup|teardown|suiteSetup|suiteTeardown|global|chai\.)|\.only\(/m;
const hooked = new WeakSet();
let hasLoadError = false;

// All files share one process, so one with root hooks or set-up is loaded even if its tests are not wanted.
function isNeeded(file) {
  if (isWanted(file)) return true;
  const source = readFileSync(file, "utf8");
  return !DEFINES_TESTS.test(source) || AFFECTS_OTHERS.test(source);
}

function couldNotLoad(file, error) {
  if (!isWanted(file)) return;
  hasLoadError = true;
  console.error(error);
  add({ id: inWorkspace(file), status: "error", message: describe(error), load_error: true });
}

// A test belongs to the file that was being loaded, even if a helper defined it.
function prepare(suite, ids) {
  suite.bail(request.stop);
  suite.tests = suite.tests.filter((test) => !test.file || isWanted(test.file));
  for (const test of suite.tests) ids.set(test, newId(test.file || ".", test.titlePath()));
  for (const inner of suite.suites) prepare(inner, ids);
}

function report(runner, ids) {
  // In parallel mode the tests are copies from other processes.
  const fileOf = (test) => test.file || test.parent?.file || test.ctx?.currentTest?.file || ".";
  const idOf = (test) => ids.get(test.retriedTest?.() || test) || [inWorkspace(fileOf(test)), ...test.titlePath()].join("::");
  const end = (test, status, id, error) => add({ id, status, seconds: (test.duration || 0) / 1000, message: describe(error) });
  runner.on("test", (test) => add({ id: idOf(test) }));
  runner.on("pass", (test) => end(test, "passed", idOf(test)));
  runner.on("pending", (test) => end(test, "skipped", idOf(test)));
  runner.on("fail", (test, error) => {
    if (test.type !== "hook") return end(test, "failed", idOf(test), error);
    // A hook that fails stops its whole suite.
    end(test, "error", [inWorkspace(fileOf(test)), ...test.titlePath().slice(0, -1)].join("::"), error);
  });
}

function hook(Mocha) {
  if (hooked.has(Mocha)) return;
  hooked.add(Mocha);
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  let outermost;
  function isOurs(mocha) {
    if (!process.env.PATCHTRAIL_REPORTING) {
      outermost = mocha;
      takeOver();
      letWrapperGoOn();
    }
    return mocha === outermost;
  }

  Mocha.prototype.loadFiles = function (done) {
    if (!isOurs(this)) return loadFiles.call(this, done);
    const files = this.files;
    for (const file of files.filter(isNeeded)) {
      this.files = [file];
      try {
        loadFiles.call(this);
      } catch (error) {
        couldNotLoad(file, error);
      }
    }
    this.files = files;
    prepare(this.suite, ids);
    done?.();
  };
  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...options) {
      if (!isOurs(this)) return loadFilesAsync.apply(this, options);
      const files = this.files;
      this.lazyLoadFiles?.(true);
      for (const file of files.filter(isNeeded)) {
        this.files = [file];
        await loadFilesAsync.apply(this, options).catch((error) => couldNotLoad(file, error));
      }
      this.files = files;
      prepare(this.suite, ids);
    };
  }
  const ids = new Map();
  Mocha.prototype.run = function (done) {
    if (!isOurs(this)) return run.call(this, done);
    if (this.options.parallel) this.files = this.files.filter(isWanted);
    if (request.only || request.without.length) this.options.failZero = false;
    this.options.bail = request.stop;
    const runner = run.call(this, (failures) => {
      done?.(failures || Number(hasLoadError));
      endIfRed();
    });
    report(runner, ids);
    return runner;
  };
}

// Mocha has no switch that undoes `--watch` in every version.
if (/mocha/.test(process.argv[1] || "")) process.argv = process.argv.filter((word) => !/^(-w|--watch)$/.test(word));

module.exports = { hook };
