// The few of Node's globals that scripts and SDKs take for granted.

/** `turn` has `print`, `exit` and `crash`, which change from turn to turn. */
export function imitateNode(turn) {
  const print = (text) => turn.print(text);
  const report = console.error.bind(console);
  const stream = (write) => ({ write: (data) => (write(asText(data)), true), isTTY: false });
  globalThis.global = globalThis;
  globalThis.process = {
    argv: ["node", "agent"],
    exitCode: undefined,
    stdout: stream(print),
    stderr: stream(report),
    nextTick: (callback, ...values) => queueMicrotask(() => callback(...values)),
    on() {},
    exit(code = this.exitCode) {
      turn.exit(code);
      throw new Error("the script has exited");
    },
  };
  for (const level of ["log", "info", "debug"]) {
    console[level] = (...values) => print(`${format(values)}\n`);
  }

  for (const name of ["setTimeout", "setInterval"]) {
    const start = globalThis[name];
    const guarded = (callback) => (...values) => {
      try {
        callback(...values);
      } catch (error) {
        turn.crash(error);
      }
    };
    globalThis[name] = (callback, ...rest) => start(guarded(callback), ...rest);
  }
  globalThis.setImmediate = (callback, ...values) => setTimeout(callback, 0, ...values);
  globalThis.clearImmediate = clearTimeout;

  globalThis.TextDecoderStream ??= class {
    constructor(...settings) {
      const decoder = new TextDecoder(...settings);
      const pass = (text, controller) => text && controller.enqueue(text);
      return new TransformStream({
        transform: (bytes, controller) => pass(decoder.decode(bytes, { stream: true }), controller),
        flush: (controller) => pass(decoder.decode(), controller),
      });
    }
  };
  globalThis.TextEncoderStream ??= class {
    constructor() {
      const transform = (text, controller) => controller.enqueue(new TextEncoder().encode(text));
      return new TransformStream({ transform });
    }
  };
}

function asText(data) {
  return data instanceof Uint8Array ? new TextDecoder().decode(data) : String(data);
}

/** Objects are printed as JSON, in full, where Node would abridge them. */
function format([first, ...rest]) {
  const show = (value) => (typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value) : String(value));
  const fill = (mark) => (rest.length > 0 ? show(rest.shift()) : mark);
  const start = typeof first === "string" ? first.replace(/%[sdifjoO]/g, fill) : show(first ?? "");
  return [start, ...rest.map(show)].join(" ");
}
