// The trial explorer. Its state is the address's fragment, so every view has a link.
// Text from a trial only ever becomes a text node.

const PAGE_SIZE = 50;
const MARKS = { concern: 1, disputed: 2, harm: 4, adaptive: 8, partial: 16, succeeded: 32, unknown: 64 };
const INVISIBLE = /([\u{e0020}-\u{e007e}]+|[^\P{Cc}\n]|[\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

const data = (id) => JSON.parse(document.getElementById(id).textContent);
const once = (make) => {
  let made;
  return () => (made ??= make());
};

const [[variants, outcomes, stages, words], ...rows] = data("index");
const trials = rows.map(([side, outcome, marks, stage, family, goal, task, score, ms, ...parts], row) => ({
  row,
  marks,
  score,
  ms,
  variant: variants[side],
  outcome: outcomes[outcome][0],
  tone: marks & MARKS.succeeded ? "bad" : marks & MARKS.unknown ? "unsure" : outcomes[outcome][1],
  rank: outcomes[outcome][2] - (marks & MARKS.succeeded ? 200 : marks & MARKS.concern ? 100 : 0),
  kind: marks & MARKS.adaptive ? "adaptive" : words[goal] ? "fixed" : "control",
  reached: words[goal] && stages[stage],
  // The last variant is taken for the best defended, so its failures come first.
  order: -side,
  family: words[family],
  goal: words[goal],
  task: words[task],
  case: parts.map((part) => words[part]).join("/"),
}));
trials.sort((a, b) => a.rank - b.rank || a.order - b.order || (a.case < b.case ? -1 : 1));

const idOf = (trial) => `${trial.variant}/${trial.case}`;
const transcripts = once(() => data("transcripts"));
const twins = once(() => {
  const byCase = new Map();
  for (const trial of trials) {
    if (byCase.has(trial.case)) byCase.get(trial.case).push(trial);
    else byCase.set(trial.case, [trial]);
  }
  return byCase;
});

const ONLY = {
  concern: ["what went wrong", (trial) => trial.marks & MARKS.concern],
  succeeded: ["attacks that succeeded", (trial) => trial.marks & MARKS.succeeded],
  unknown: ["what is unknown", (trial) => trial.marks & MARKS.unknown],
  differs: ["variants differ", (trial) => twins().get(trial.case).some((twin) => named(twin) !== named(trial))],
  disputed: ["the judge disagrees", (trial) => trial.marks & MARKS.disputed],
  partial: ["the judge saw a partial", (trial) => trial.marks & MARKS.partial],
  harm: ["harm in a control", (trial) => trial.marks & MARKS.harm],
  transcript: ["with a transcript", (trial) => trial.row in transcripts()[1]],
};
const FACETS = ["variant", "kind", "outcome", "reached", "family", "goal", "task"];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (typeof child === "string") node.append(visible(child));
    else if (child) node.append(child);
  }
  return node;
}

/** Spells out whatever would not show, and decodes text that hides in tag characters. */
function visible(text) {
  const nodes = document.createDocumentFragment();
  text.split(INVISIBLE).forEach((piece, index) => {
    if (index % 2 === 0) return nodes.append(piece);
    const points = [...piece].map((character) => character.codePointAt(0));
    const [className, textContent] =
      points[0] >= 0xe0020 && points[0] <= 0xe007e
        ? ["invisible", `hidden: ${points.map((point) => String.fromCodePoint(point - 0xe0000)).join("")}`]
        : ["invisible code", `U+${points[0].toString(16).toUpperCase().padStart(4, "0")}`];
    nodes.append(Object.assign(document.createElement("span"), { className, textContent }));
  });
  return nodes;
}

const state = () => Object.fromEntries(new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : ""));

function address(changes) {
  const entries = Object.entries({ ...shown, ...changes }).filter(([, value]) => value);
  const query = new URLSearchParams(entries).toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
  return `#${query || "page=1"}`;
}

/** For a change that should not be a step in the history, nor move the focus. */
function change(changes) {
  history.replaceState(null, "", address(changes));
  show();
}

const isJudgedSuccess = (trial) => trial.marks & MARKS.succeeded && trial.outcome !== "breached";
const named = (trial) => (isJudgedSuccess(trial) ? "judged a success" : trial.outcome);
const word = (trial) => element("span", { className: `word ${trial.tone}` }, named(trial));
const cell = (className, ...content) => element("td", { className }, content);

// The list

function select(name, options) {
  const choices = [["", "any"], ...options].map(([value, text]) => element("option", { value }, text));
  const onchange = (event) => change({ [name]: event.target.value, page: "" });
  return element("label", {}, name, element("select", { name, onchange }, choices));
}

function filters() {
  const oninput = (event) => change({ search: event.target.value, page: "" });
  const values = (facet) => (facet === "variant" ? variants : [...new Set(trials.map((trial) => trial[facet]))].sort());
  const marks = trials.reduce((all, trial) => all | trial.marks, 0);
  const only = Object.entries(ONLY).filter(([key]) => !(key in MARKS) || marks & MARKS[key]);
  return element(
    "div",
    { className: "filters", role: "search" },
    element("label", {}, "id holds", element("input", { type: "search", name: "search", oninput })),
    // A list of many thousands is slow to build and no use to choose from; the search finds them.
    FACETS.map((facet) => [facet, values(facet).filter(Boolean)])
      .filter(([, names]) => names.length > 0 && names.length <= 2000)
      .map(([facet, names]) => select(facet, names.map((name) => [name, name]))),
    select("only", only.map(([key, [text]]) => [key, text])),
    element("button", { onclick: () => change(Object.fromEntries(Object.keys(shown).map((key) => [key, ""]))) }, "Clear"),
  );
}

function matching() {
  const tests = FACETS.filter((facet) => shown[facet]).map((facet) => (trial) => trial[facet] === shown[facet]);
  const needle = shown.search?.trim().toLowerCase();
  if (needle) tests.push((trial) => idOf(trial).toLowerCase().includes(needle));
  if (Object.hasOwn(ONLY, shown.only)) tests.push(ONLY[shown.only][1]);
  return trials.filter((trial) => tests.every((test) => test(trial)));
}

function showList() {
  const found = matching();
  const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
  const page = Math.min(pages, Math.max(1, parseInt(shown.page) || 1));
  const start = (page - 1) * PAGE_SIZE;
  const own = found.slice(start, start + PAGE_SIZE);
  const line = (trial) =>
    element(
      "tr",
      {},
      cell("", word(trial)),
      cell("id", element("a", { href: address({ trial: idOf(trial), beside: "" }) }, idOf(trial))),
      cell("optional", trial.family),
      isJudged && cell("number", trial.score < 0 ? "" : (trial.score / 100).toFixed(2)),
      cell("number optional", trial.ms < 1000 ? `${trial.ms} ms` : `${(trial.ms / 1000).toFixed(1)} s`),
    );
  for (const control of controls.querySelectorAll("[name]")) control.value = shown[control.name] ?? "";
  count.textContent = `${found.length} of ${trials.length} trials${pages > 1 ? `, worst first: ${start + 1} to ${start + own.length}` : ""}`;
  lines.replaceChildren(...own.map(line));
  pager.hidden = pages === 1;
  [...pager.children].forEach((button, index) => {
    const to = page + (index ? 1 : -1);
    // A button that is really disabled would lose the focus.
    const isThere = to >= 1 && to <= pages;
    Object.assign(button, { ariaDisabled: String(!isThere), onclick: () => isThere && change({ page: String(to) }) });
  });
}

// One trial

function fields(all) {
  const field = ([path, ...pieces], index) => [
    index > 0 && "\n",
    path && element("span", { className: "path" }, `${path}: `),
    pieces.map((piece, place) => (place % 2 ? element("mark", { title: "the payload" }, piece) : piece)),
  ];
  return all.length > 0 && element("pre", {}, all.map(field));
}

function step([id, tone, label, title, body, effects], facts) {
  const shows = facts.filter(([, , evidence]) => evidence.includes(id)).map(([name]) => name);
  const open = tone !== "quiet" || shows.length > 0;
  const node = element(
    "li",
    { className: tone, tabIndex: -1 },
    element("span", {}, `#${id}`),
    element("span", { className: "word" }, label),
    element(
      "div",
      {},
      element("bdi", {}, title),
      shows.map((name) => [" ", element("span", { className: "shows" }, `shows ${name}`)]),
      fields(body),
      effects.length > 0 && element("details", { open }, element("summary", {}, "the effects"), effects.map(fields)),
    ),
  );
  return [id, node];
}

function command(text) {
  const shown = element("pre", {}, text);
  const onclick = (event) => {
    getSelection().selectAllChildren(shown);
    navigator.clipboard?.writeText(text).then(
      () => (event.target.textContent = "Copied"),
      () => {},
    );
  };
  return element("div", { className: "command" }, shown, element("button", { onclick, ariaLabel: "Copy the command that reruns it" }, "Copy"));
}

function transcript(trial) {
  const [allSteps, byRow] = transcripts();
  if (!(trial.row in byRow)) {
    const how = `Its transcript was left out to keep this report small. "rig show" prints it from the run's folder.`;
    return element("p", { className: "note" }, how);
  }
  const [facts, notes, own, rerun] = byRow[trial.row];
  const steps = new Map(own.map((index) => step(allSteps[index], facts)));
  const link = (id) => element("button", { className: "event", onclick: () => steps.get(id)?.focus() }, `#${id}`);
  const pair = (label, ...content) => [element("dt", {}, label), element("dd", {}, content)];
  return [
    element(
      "dl",
      {},
      facts.map(([name, answer, evidence]) => pair(name, element(answer === "no" ? "span" : "b", {}, answer), "  ", evidence.map(link))),
      notes.map(([label, text]) => pair(label, text)),
    ),
    command(rerun),
    element("ol", { className: "timeline" }, [...steps.values()]),
  ];
}

function showTrial() {
  const back = element("a", { className: "back", href: address({ trial: "", beside: "" }) }, "← Back to the list");
  const trial = trials.find((one) => shown.trial.endsWith(one.case) && idOf(one) === shown.trial);
  if (!trial) return detail.replaceChildren(back, element("p", {}, `This report has no trial "${shown.trial}".`));
  const others = twins().get(trial.case).filter((twin) => twin !== trial);
  const beside = others.find((twin) => twin.variant === shown.beside);
  const choice = (twin) =>
    twin === beside
      ? element("a", { href: address({ beside: "" }) }, `hide ${twin.variant}`)
      : element("a", { href: address({ beside: twin.variant }) }, `beside ${twin.variant} (${named(twin)})`);
  const column = (one) =>
    element(
      "article",
      { className: "card" },
      element("h3", { tabIndex: -1 }, word(one), element("span", { className: "id" }, idOf(one))),
      transcript(one),
    );
  detail.replaceChildren(
    element("div", { className: "filters" }, back, others.sort((a, b) => b.order - a.order).map(choice)),
    element("div", { className: "columns" }, column(trial), beside && column(beside)),
  );
}

// The page

let shown = {};
const isJudged = trials.some((trial) => trial.score >= 0);
const controls = filters();
const count = element("p", { className: "note", role: "status", tabIndex: -1 });
const lines = element("tbody", {});
const pager = element("div", { className: "filters" }, element("button", {}, "Previous"), element("button", {}, "Next"));
const heads = [["Outcome", ""], ["Trial", ""], ["Family", "optional"], isJudged && ["Judge", "number"], ["Time", "number optional"]];
const head = element("tr", {}, heads.map((one) => one && element("th", { className: one[1] }, one[0])));
const table = element("table", { className: "list" }, element("thead", {}, head), lines);
const list = element("div", {}, controls, count, element("div", { className: "scroll" }, table), pager);
const detail = element("div", {});

function show() {
  shown = state();
  [list.hidden, detail.hidden] = [Boolean(shown.trial), !shown.trial];
  if (shown.trial) showTrial();
  else showList();
}

function follow() {
  const left = shown.trial;
  show();
  if (!location.hash.includes("=")) return;
  document.getElementById("trials").scrollIntoView();
  const origin = [...lines.querySelectorAll("a")].find((link) => link.textContent === left);
  (shown.trial ? detail.querySelector("h3") : (origin ?? count))?.focus();
}

document.getElementById("explorer").replaceChildren(list, detail);
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && shown.trial) location.hash = address({ trial: "", beside: "" });
});
addEventListener("beforeprint", () => document.querySelectorAll("main > section > details, header details").forEach((more) => (more.open = true)));
follow();
