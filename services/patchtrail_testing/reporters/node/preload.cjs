// Loaded by every Node that a test command starts. It hooks a test runner if the process turns out to be one.
const Module = require("module");
const { readdirSync, readFileSync, realpathSync } = require("fs");

const isOutermost = () => !process.env.PATCHTRAIL_REPORTING;

function program() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

// A package manager puts the project's programs, or a `node` of its own, before our shims.
function keepShimsFirst() {
  const shims = require("path").join(__dirname, "..", "bin");
  const { prototype } = require("child_process").ChildProcess;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    const first = (pair) => `PATH=${[shims, ...pair.slice(5).split(":").filter((each) => each !== shims)].join(":")}`;
    if (isOutermost()) options.envPairs = options.envPairs?.map((pair) => (pair.startsWith("PATH=") ? first(pair) : pair));
    return spawn.call(this, options);
  };
}

// Of c8 and nyc.
function waiveThreshold() {
  const { request, noteWaivedThreshold } = require("./report.cjs");
  const given = process.argv.slice(2);
  if (request.coverage || ["report", "check-coverage", "instrument", "merge"].includes(given[0])) return;
  const own = given.filter((word) => !/^--(check-coverage|100)(=true)?$/.test(word));
  const settings = readdirSync(".").filter((name) => /^(package\.json$|\.(nyc|c8)rc|\.?(nyc|c8)\.config\.)/.test(name));
  const hasThreshold = (name) => /(check-?coverage|100)\W+true|extends/i.test(readFileSync(name, "utf8"));
  if (own.length < given.length || settings.some(hasThreshold)) noteWaivedThreshold();
  process.argv.splice(2, Infinity, "--check-coverage=false", "--100=false", ...own);
}

if (process.env.PATCHTRAIL_NODE_TEST && process.env.NODE_TEST_CONTEXT && program()) {
  // Node's own runner finds the files, and starts a process for each.
  delete process.env.PATCHTRAIL_NODE_TEST;
  if (!require("./report.cjs").isWanted(process.argv[1])) process.exit(0);
} else if (isOutermost() && require("worker_threads").isMainThread) {
  keepShimsFirst();
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/.test(program())) require("./vitest.cjs").hook();
  if (/\/bin\/(c8|nyc)\.js$/.test(program())) waiveThreshold();
  if (/\/tsx\/dist\/cli\.m?js$/.test(program()) && process.argv.includes("--test")) {
    process.argv.splice(2, Infinity, ...require("./node_test.cjs").hook(process.argv.slice(2)));
  }
  // Jest and Mocha are known by their modules, as other programs start them too.
  const load = Module._load;
  Module._load = function (name, ...rest) {
    const loaded = load.call(this, name, ...rest);
    if (!isOutermost()) return loaded;
    const beside = (other) => load.call(this, other, ...rest);
    if (name === "@jest/core") return require("./jest.cjs").hook(loaded, beside);
    if (name === "../build/cli" && loaded?.runCLI) return require("./jest.cjs").hookOld(loaded, beside);
    if (/mocha/.test(name) && loaded?.prototype?.loadFiles) require("./mocha.cjs").hook(loaded);
    return loaded;
  };
}
