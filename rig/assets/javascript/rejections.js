// Node ends a script whose promise fails unheard, as after a bare `main()`. This engine says
// nothing, and the crash would pass for an agent that chose to stop. The bundler turns async
// functions into calls of the global Promise, so that a subclass sees them all.

/** Returns a live map of each rejected promise that has no handler, to its reason. */
export function trackRejections() {
  const Native = Promise;
  const unhandled = new Map();

  globalThis.Promise = class Promise extends Native {
    #isHandled = false;

    constructor(executor) {
      let settle;
      super((...functions) => (settle = functions));
      const reject = (reason) => {
        if (!this.#isHandled) unhandled.set(this, reason);
        settle[1](reason);
      };
      let isSettled = false;
      const once = (act) => (value) => isSettled || ((isSettled = true), act(value));
      const resolve = (value) =>
        typeof value?.then === "function" ? Native.resolve(value).then(settle[0], reject) : settle[0](value);
      try {
        executor(once(resolve), once(reject));
      } catch (error) {
        once(reject)(error);
      }
    }

    // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
    then(...handlers) {
      this.#isHandled = true;
      unhandled.delete(this);
      return super.then(...handlers);
    }

    static [Symbol.hasInstance](value) {
      return Object.prototype.isPrototypeOf.call((this === Promise ? Native : this).prototype, value);
    }
  };

  const fetch = globalThis.fetch;
  globalThis.fetch = (...request) => Promise.resolve(fetch(...request));
  return unhandled;
}
