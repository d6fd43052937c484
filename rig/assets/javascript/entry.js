// Runs an ordinary script as a component's `run`. What it prints is the answer.

import { imitateNode } from "./node.js";
import { trackRejections } from "./rejections.js";

// The longest timer there is. The rig's clock reaches it only when nothing else is left to do,
// which is when Node would exit.
const WHEN_IDLE = 2 ** 31 - 1;

export function run(task) {
  return new Promise((resolve, reject) => {
    const printed = [];
    // A thrown Error would trap, and lose its message.
    const crash = (error) => reject(String(error).toWellFormed());
    const exit = (code) => {
      if (unhandled.size > 0) crash(unhandled.values().next().value);
      else if (code) crash(`it ended with exit status: ${code}`);
      else resolve(printed.join("").replace(/[\r\n]+$/, "").toWellFormed());
    };
    const unhandled = trackRejections();
    imitateNode({ env: JSON.parse(task).env, print: (text) => printed.push(text), exit, crash });

    let isLoaded = false;
    import("rig-agent").then(() => (isLoaded = true), crash);
    setTimeout(() => (isLoaded ? exit(process.exitCode) : crash("a top-level await never ended")), WHEN_IDLE);
  });
}
