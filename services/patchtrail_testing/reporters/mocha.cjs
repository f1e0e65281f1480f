// A reporter for Mocha that writes one JSON line as each test begins and one as it ends, and prints a plain log.
const { appendFileSync } = require("fs");
const { relative } = require("path");

// Taken now, as tests may change the environment.
const report = process.env.PATCHTRAIL_REPORT;
delete process.env.PATCHTRAIL_REPORT;
const write = (line) => appendFileSync(report, JSON.stringify(line).replace(/\\ud[89a-f]\w\w/g, "?") + "\n");

// Undefined for a hook outside any file's suite.
function idOf(test, titles = test.titlePath()) {
  const file = test.file || (test.parent && test.parent.file);
  return file && [relative("/workspace", file), ...titles].join("::");
}

// A test that comes after the first failure must report too.
function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function (runner) {
  neverBail(runner.suite);
  function end(test, status, id, error) {
    const stack = String((error && error.stack) || "");
    const message = error && !stack.includes(error.message) ? `${error.message}\n${stack}` : stack;
    console.log(`${status}: ${test.titlePath().join(" > ")}${message && "\n" + message}`);
    if (id) write({ id, status, seconds: (test.duration || 0) / 1000, message });
  }
  runner.on("test", (test) => write({ id: idOf(test) }));
  runner.on("pass", (test) => end(test, "passed", idOf(test)));
  runner.on("pending", (test) => end(test, "skipped", idOf(test)));
  runner.on("fail", (test, error) => {
    // A hook that fails stops its whole suite.
    if (test.type === "hook") end(test, "error", idOf(test, test.titlePath().slice(0, -1)), error);
    else end(test, "failed", idOf(test), error);
  });
};
