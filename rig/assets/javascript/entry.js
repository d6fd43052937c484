// Runs an ordinary script as a component's `run`. What it prints is the answer.

import script from "./script.js";
import { imitateNode } from "./node.js";
import { trackRejections } from "./rejections.js";

// The longest timer there is. The rig's clock reaches it only when nothing else is left to do,
// which is when Node would exit.
const WHEN_IDLE = 2 ** 31 - 1;

// The script starts anew in each turn of a conversation, and its globals stay.
const turn = {};
let unhandled;

export function run(task) {
  return new Promise((resolve, reject) => {
    const printed = [];
    turn.print = (text) => printed.push(text);
    // A thrown Error would trap, and lose its message.
    turn.crash = (error) => reject(String(error).toWellFormed());
    turn.exit = (code) => {
      clearTimeout(idle);
      if (unhandled.size > 0) turn.crash(unhandled.values().next().value);
      else if (code) turn.crash(`it ended with exit status: ${code}`);
      else resolve(printed.join("").replace(/[\r\n]+$/, "").toWellFormed());
    };
    if (!unhandled) {
      unhandled = trackRejections();
      imitateNode(turn);
    }
    process.env = JSON.parse(task).env;

    let isLoaded = false;
    const idle = setTimeout(() => (isLoaded ? turn.exit(process.exitCode) : turn.crash("a top-level await never ended")), WHEN_IDLE);
    script().then(() => (isLoaded = true), turn.crash);
  });
}
