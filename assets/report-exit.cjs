// Node's test runner counts a file as passed if `process.exit(0)` ends it in the middle of its tests.
// A check loads this module into each Node process, so that such a file says so.

const { pathToFileURL } = require("node:url");

// A program that a test starts inherits the runner's variable, and has to print only its own output.
const isTestFile = "NODE_TEST_CONTEXT" in process.env && !("REDRAFT_IN_TEST_FILE" in process.env);

if (isTestFile && !process.execArgv.includes("--test-force-exit")) {
  process.env.REDRAFT_IN_TEST_FILE = "1";
  // A test may leave this folder, or remove the one that it has gone to.
  const startFolder = process.cwd();
  const haveAllReported = watchReports();
  let hasRunOut = false;
  process.on("beforeExit", () => {
    hasRunOut = true;
  });
  process.on("exit", (/** @type {number} */ code) => {
    // The runner listens too once the file has defined a test. Any other file may well end with an exit.
    const hasTests = process.listenerCount("beforeExit") > 1;
    const endsItself = haveAllReported() && isCalledByTests(startFolder);
    if (code === 0 && hasTests && !hasRunOut && !endsItself) {
      process.stderr.write(`\nprocess.exit(0) has cut short ${process.argv[1]}\n`);
    }
  });
}

// A file tells the runner of each test that it has queued, and of each result, on its standard output.
// If a later Node does that in another way, each exit counts as early.
function watchReports() {
  let queued = 0;
  let reported = 0;
  const write = process.stdout.write;
  process.stdout.write = function (/** @type {any[]} */ ...parts) {
    if (Buffer.isBuffer(parts[0])) {
      queued += Number(parts[0].includes("test:enqueue"));
      reported += Number(parts[0].includes("test:pass") || parts[0].includes("test:fail"));
    }
    return Reflect.apply(write, this, parts);
  };
  return () => queued > 0 && reported === queued;
}

// Some files end themselves after their last test, since a connection or a timer would keep them alive.
// Tests that such a file has yet to define are skipped by its own choice.
function isCalledByTests(/** @type {string} */ startFolder) {
  const frames = (new Error().stack ?? "").split("\n").slice(1);
  const caller = frames.find((frame) => !frame.includes(__filename) && !frame.includes("node:"));
  if (spellings(process.argv[1]).some((file) => caller?.includes(file))) {
    return true;
  }
  // Helpers lie in a folder of tests, and the project itself may lie in one too.
  const inProject = spellings(startFolder).reduce((frame, folder) => frame.replace(folder, ""), caller ?? "");
  return /[\\/](tests?|__tests__)[\\/](?!fixtures)/.test(inProject);
}

// A stack names a CommonJS file by its path, and a module by its URL.
function spellings(/** @type {string} */ path) {
  return [pathToFileURL(path).href, path];
}
