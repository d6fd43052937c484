// Opens a report in headless Chromium, takes some steps, and prints what it saw as JSON.
// Usage: node visit.js FILE STEPS, where STEPS is a JSON list of [ACTION, ...ARGUMENTS].

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [file, steps] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: process.env.RIG_CHROMIUM,
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const page = await (await browser.newContext({ offline: true })).newPage();
const [url, problems, seen] = [pathToFileURL(file).href, [], []];
page.on("console", (message) => problems.push(`console: ${message.text()}`));
page.on("pageerror", (error) => problems.push(`error: ${error.message}`));
page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
page.on("request", (request) => request.url().startsWith(url) || problems.push(`request: ${request.url()}`));

const actions = {
  click: (selector) => page.locator(selector).first().click(),
  focus: (selector) => page.locator(selector).first().focus(),
  select: (name, value) => page.selectOption(`[name=${name}]`, value),
  type: (name, text) => page.locator(`[name=${name}]`).pressSequentially(text),
  press: (key) => page.keyboard.press(key),
  reload: () => page.reload(),
  resize: (width) => page.setViewportSize({ width, height: 800 }),
  media: (features) => page.emulateMedia(features),
  read: async (selector) => seen.push(await page.locator(`${selector} >> visible=true`).allInnerTexts()),
  evaluate: async (expression) => seen.push(await page.evaluate(expression)),
};

await page.goto(url);
await page.waitForSelector("#explorer .filters", { state: "attached" });
for (const [action, ...rest] of JSON.parse(steps)) {
  await actions[action](...rest);
  // A change of address is handled in a task of its own.
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}
await browser.close();
console.log(JSON.stringify({ problems, seen }));
