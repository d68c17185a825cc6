// Node's test runner counts a file as passed if `process.exit(0)` ends it in the middle of its tests.
// A check loads this module into each Node process, so that such a file says so.

// A program that a test starts inherits the runner's variable, and has to print only its own output.
const isTestFile = "NODE_TEST_CONTEXT" in process.env && !("REDRAFT_IN_TEST_FILE" in process.env);

if (isTestFile && !process.execArgv.includes("--test-force-exit")) {
  process.env.REDRAFT_IN_TEST_FILE = "1";
  let hasRunOut = false;
  process.on("beforeExit", () => {
    hasRunOut = true;
  });
  process.on("exit", (/** @type {number} */ code) => {
    // The runner listens too once the file has defined a test. Any other file may well end with an exit.
    const hasTests = process.listenerCount("beforeExit") > 1;
    if (code === 0 && hasTests && !hasRunOut) {
      process.stderr.write(`\nprocess.exit(0) has cut short ${process.argv[1]}\n`);
    }
  });
}
