// Adds our reporter to a call of Node's own runner. As a program, it makes that call.
const { spawnSync } = require("child_process");
const { join } = require("path");
const { takeOver } = require("./report.cjs");

const DROPPED = /^--(watch|test-update-snapshots|test-coverage-(lines|branches|functions)=.*)$/;

function hook(given) {
  takeOver();
  process.env.PATCHTRAIL_NODE_TEST = "1";
  const has = (option) => given.some((word) => word.split("=")[0] === option);
  // With two reporters, each must have a destination.
  return [
    `--test-reporter=${join(__dirname, "test_reporter.mjs")}`,
    "--test-reporter-destination=stdout",
    ...(has("--test-reporter") ? [] : ["--test-reporter=spec"]),
    ...(has("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    ...given.filter((word) => !DROPPED.test(word)),
  ];
}

if (require.main === module) {
  process.exit(spawnSync(process.execPath, hook(process.argv.slice(2)), { stdio: "inherit" }).status ?? 1);
}
module.exports = { hook };
