// Parks a real `node main.js` at the end of its start-up, just before it looks for main.js.
//
// Node loads this through NODE_OPTIONS. It removes the signs of itself, says that it is ready, and
// blocks. The host then sends the arguments and extra variables on descriptor 3, and Node's own
// main runs the file. Workers load it too, and find nothing to do.
"use strict";

const CONTROL_FD = 3;
const option = `--require=${__filename}`;

// The message: two counts, and that many arguments and variables, each ended by NUL.
function wake(message) {
  const [argumentCount, variableCount, ...strings] = message.split("\0");
  for (const argument of strings.splice(0, Number(argumentCount))) {
    process.argv.push(argument);
  }
  for (const variable of strings.slice(0, Number(variableCount))) {
    const end = variable.indexOf("=");
    process.env[variable.slice(0, end)] = variable.slice(end + 1);
  }
}

if (process.env.NODE_OPTIONS?.startsWith(option)) {
  const fs = require("node:fs");
  require("node:net"); // the first console.log would wait for it
  if (process.env.NODE_OPTIONS === option) {
    delete process.env.NODE_OPTIONS;
  } else {
    process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.slice(option.length + 1);
  }
  fs.writeSync(1, "\0");
  wake(fs.readFileSync(CONTROL_FD, "utf8"));
  fs.closeSync(CONTROL_FD);
}
delete require.cache[__filename];
