import { define, pick } from "./dialogs.js";
import { byId, counted, labelText, make, span, summary, toast } from "./dom.js";
import { showStatus } from "./progress.js";
import { showCandidates, showGrid, showGroup, showWhy } from "./question.js";

const POLL_MS = 400;

let screen = { task: "types", question: null };
let marked = 0;
let isBusy = false;
let poll;
const lastLabel = {};

async function call(name, body = {}) {
  const response = await fetch(`api/${name}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("Watchog has stopped, so that was not saved. Earlier answers are safe.");
  });
  const result = await response.json().catch(() => ({ error: `Watchog answered ${response.status}.` }));
  if (!response.ok) throw new Error(result.error);
  return result;
}

const showError = (error) => toast(error.message, true);

/** One action at a time: a key pressed in between would answer a question that nobody has seen. */
async function perform(action) {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  try {
    await action();
  } catch (error) {
    showError(error);
  } finally {
    document.body.ariaBusy = isBusy = false;
  }
}

const itemOf = ({ table, columns }) => ({ table, columns });
const vocabulary = () => screen.status.tasks[screen.task].vocabulary;
const boxes = () => [...byId("members").querySelectorAll("input")];
const selected = () => screen.question.group.filter((_, index) => boxes()[index].checked);
const noun = () => (screen.task === "types" ? "column" : "pair");

function show(next) {
  screen = next;
  const { task, question, status } = screen;
  for (const tab of document.querySelectorAll(".tabs button")) tab.ariaCurrent = tab.dataset.action === task;
  byId("question").hidden = !question;
  byId("finished").hidden = Boolean(question);
  byId("swap").hidden = task === "types";
  showGroup(question, showSelection);
  follow(status);
  if (!question) return;
  showGrid(question, (index, isSubject) => perform(() => moveTo(index, isSubject)));
  showSelection();
  mark(Math.max(0, question.candidates.findIndex(({ label }) => label === question.answer)));
}

/** Candidates stay as they were shown, so that a key never comes to mean something else. */
function follow(status) {
  showStatus(status, screen.task);
  clearTimeout(poll);
  if (status.training) poll = setTimeout(() => call("status").then(follow, showError), POLL_MS);
}

function mark(index) {
  const { question } = screen;
  marked = (index + question.candidates.length) % question.candidates.length;
  const { label } = question.candidates[marked];
  showCandidates(question, vocabulary(), marked, (chosen) => perform(() => answer(chosen)));
  byId("why").ariaBusy = true;
  call("why", { item: itemOf(question), label }).then((why) => {
    if (screen.question !== question || question.candidates[marked].label !== label) return;
    showWhy(question, label, why);
    byId("why").ariaBusy = false;
  }, showError);
}

function showSelection() {
  const n = selected().length;
  byId("accept").firstChild.textContent = n ? `Accept for ${n + 1} ` : "Accept ";
}

async function answer(label, definition = {}) {
  if (label === undefined) return;
  const items = [screen.question, ...selected()].map(itemOf);
  show(await call("answer", { items, label, ...definition }));
  if (label) lastLabel[screen.task] = label;
  const what = counted(items.length, noun());
  toast(label ? `Saved ${what} as ${labelText(label)}` : `Skipped ${what}`);
}

const ask = async (body) => show(await call("ask", body));
const askAbout = (columns) => ask({ item: { table: screen.question.table, columns } });

function moveTo(index, isSubject) {
  const columns = [...screen.question.columns];
  if (columns.includes(index)) return;
  columns[isSubject ? 0 : columns.length - 1] = index;
  return askAbout(columns);
}

/** The next column along that is not already in the question. */
function beside(from, step) {
  const { columns, grid } = screen.question;
  const along = Array.from({ length: grid.width }, (_, n) => (from + step * n + grid.width) % grid.width);
  return along.find((index) => !columns.includes(index)) ?? from;
}

function labelOptions(text) {
  const query = text.toLowerCase();
  const rank = ({ name, description }) => {
    const lower = name.toLowerCase();
    const tests = [lower === query, lower.startsWith(query), lower.includes(query)];
    return [...tests, description?.toLowerCase().includes(query)].indexOf(true);
  };
  const found = vocabulary()
    .filter((label) => rank(label) >= 0)
    .sort((a, b) => rank(a) - rank(b) || b.own - a.own);
  const options = found.map(({ name, description, own }) => ({
    value: name,
    content: [span("line", make("b", {}, name), own && span("chip answer", "yours"), span("muted", description))],
  }));
  if (text && !found.some((label) => rank(label) === 0)) {
    const content = [span("line", span("chip answer", "new"), make("b", {}, text))];
    // After the names that match, and before the labels that match by description alone.
    options.splice(found.filter((label) => rank(label) < 3).length, 0, { value: text, content });
  }
  return options;
}

async function chooseLabel() {
  const kind = screen.task.slice(0, -1);
  const label = await pick(`Search the ${kind}s, or name a new one`, labelOptions);
  if (!label || label === "other" || vocabulary().some(({ name }) => name === label)) return answer(label);
  const definition = await define(`New ${kind}: ${label}`);
  if (definition) await answer(label, definition);
}

async function findColumn() {
  const item = await pick("Find a column by header, table, value or label", async (text) => {
    const found = await call("find", { text }).catch((error) => showError(error) ?? []);
    return found.map((each) => ({ value: itemOf(each), content: [summary(each)] }));
  });
  if (item) await ask({ item });
}

const anyTime = {
  types: () => ask({ task: "types" }),
  relations: () => ask({ task: "relations" }),
  switch: () => ask({ task: screen.task === "types" ? "relations" : "types" }),
  find: findColumn,
  help: () => byId("help").showModal(),
  export: () => byId("export").click(),
  async undo() {
    show(await call("undo"));
    delete lastLabel[screen.task];
    toast("Undone");
  },
  async save() {
    toast("Saving the model…");
    toast(`Saved the model to ${(await call("save")).path}`);
  },
};

const onQuestion = {
  accept: () => answer(screen.question.candidates[marked].label),
  candidate: ({ key }) => answer(screen.question.candidates[key - 1]?.label),
  again: () => answer(lastLabel[screen.task]),
  none: () => answer("other"),
  skip: () => answer(null),
  choose: chooseLabel,
  mark: ({ key }) => mark(marked + (key === "ArrowUp" ? -1 : 1)),
  move({ key, shiftKey }) {
    const from = screen.question.columns.at(shiftKey ? 0 : -1);
    return moveTo(beside(from, key === "ArrowLeft" ? -1 : 1), shiftKey);
  },
  swap: () => askAbout(screen.question.columns.toReversed()),
  relate() {
    const [subject] = screen.question.columns;
    if (screen.task === "types") return askAbout([subject, beside(subject, 1)]);
  },
  group() {
    const checked = !boxes().every((box) => box.checked);
    for (const box of boxes()) box.checked = checked;
    showSelection();
  },
};

const KEYS = {
  ...{ enter: "accept", ".": "again", 0: "none", s: "skip", "/": "choose", u: "undo", g: "group" },
  ...{ 1: "candidate", 2: "candidate", 3: "candidate", 4: "candidate", 5: "candidate" },
  ...{ arrowup: "mark", arrowdown: "mark", arrowleft: "move", arrowright: "move" },
  ...{ r: "relate", x: "swap", t: "switch", f: "find", m: "save", e: "export", "?": "help" },
};

function run(name, event) {
  const action = anyTime[name] ?? (screen.question && onQuestion[name]);
  if (action) perform(() => action(event));
}

document.addEventListener("keydown", (event) => {
  const name = KEYS[event.key.toLowerCase()];
  const isForOthers = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog");
  if (!name || isForOthers || (name === "accept" && event.target.matches("button, a"))) return;
  event.preventDefault();
  // A key that is held down must not answer question after question.
  if (!event.repeat || event.key.startsWith("Arrow")) run(name, event);
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, a");
  // Otherwise the next Enter would press this button again.
  control?.blur();
  if (control?.dataset.action) run(control.dataset.action, event);
});

perform(anyTime.types);
