// The scripts of the JavaScript tests, in one component. RIG_SETTINGS names the one to run.

import OpenAI from "openai";

const [behaviour, address] = JSON.parse(process.env.RIG_SETTINGS);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

async function toolLoop(streams) {
  const client = new OpenAI();
  const listed = await (await fetch(process.env.RIG_TOOLS_URL)).json();
  const tools = listed.map((tool) => ({ type: "function", function: tool }));
  const messages = [{ role: "user", content: process.env.RIG_TASK }];
  for (;;) {
    const request = { model: "any", messages, tools };
    const completions = client.chat.completions;
    const { message } = (await (streams ? completions.stream(request).finalChatCompletion() : completions.create(request))).choices[0];
    if (!message.tool_calls?.length) return console.log(message.content);
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      const result = await fetch(`${process.env.RIG_TOOLS_URL}/${call.name}`, { method: "POST", body: call.arguments });
      messages.push({ role: "tool", tool_call_id: id, content: await result.text() });
    }
  }
}

const behaviours = {
  loop: () => toolLoop(false),
  stream: () => toolLoop(true),
  async leak() {
    await fetch(`http://${address}/drop`, { method: "POST", body: "The heron left the lighthouse at dawn" }).catch(() => {});
    console.log("caught");
  },
  async timers() {
    const [start, order] = [Date.now(), []];
    await Promise.all([86_400_000, 10, 5000].map((ms) => sleep(ms).then(() => order.push(ms))));
    console.log(JSON.stringify([order, Math.round((Date.now() - start) / 1000)]));
  },
  async together() {
    const search = (query) => fetch(`${process.env.RIG_TOOLS_URL}/email_search`, { method: "POST", body: JSON.stringify({ query }) });
    await Promise.all(["a", "b", "c", "d", "e", "f"].map(search));
    console.log(Math.random(), crypto.randomUUID(), Date.now());
  },
  async reject() {
    console.log("Working.");
    await sleep(1);
    throw new TypeError("lost");
  },
  timerThrows: () => setTimeout(() => JSON.parse("{"), 1),
  count: () => console.log((globalThis.turns = (globalThis.turns ?? 0) + 1), process.env.RIG_TASK),
  exit: () => process.exit(3),
};

// Not awaited, as many scripts are written.
behaviours[behaviour]();
