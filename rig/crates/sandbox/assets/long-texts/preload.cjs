// Gives a Node agent the variables that were too long for the system to set.
const { readFileSync } = require("node:fs");

const environment = { ...process.env };
for (const name of environment.RIG_LONG_TEXTS.split(" ")) {
  // Not enumerable, or the agent could start no other program.
  const value = readFileSync(environment[`${name}_FILE`], "utf8");
  Object.defineProperty(environment, name, { value, writable: true, configurable: true });
}
process.env = environment;
