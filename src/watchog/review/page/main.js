/** What each key and button does. */

import { pick, show as showDialog } from "./dialogs.js";
import { byId, counted, labelText, make, orEmpty, showError, span, summary, toast } from "./dom.js";
import { changeLabel, chooseLabel, define } from "./labels.js";
import { showStatus } from "./progress.js";
import { boxes, nounOf, showCandidates, showGrid, showGroup, showScope, showWhy, ticked } from "./question.js";
import { call, discardUnsaved, hasUnsaved, sendAnswer, sendUnsaved } from "./server.js";

const POLL_MS = 400;

let [task, question, status] = ["types", null, null];
let marked = 0;
let isBusy = false;
let poll;
const lastLabel = {};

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

function show(screen) {
  ({ task, question } = screen);
  byId("question").hidden = !question;
  byId("finished").hidden = Boolean(question);
  showGroup(question, () => showScope(question));
  follow(screen.status);
  if (!question) return;
  showGrid(question, (column, event) => perform(() => clickColumn(column, event)));
  showScope(question);
  mark(Math.max(0, question.candidates.findIndex(({ label }) => label === question.answer)));
}

/** Candidates stay as they were shown, so that a key never comes to mean something else. */
function follow(latest) {
  // The reply to a poll may come after that to a later answer.
  if (latest.revision < status?.revision) return;
  status = latest;
  showStatus(status, task);
  clearTimeout(poll);
  if (status.training) poll = setTimeout(() => call("status").then(follow, showError), POLL_MS);
}

function mark(index) {
  const asked = question;
  marked = (index + asked.candidates.length) % asked.candidates.length;
  const { label } = asked.candidates[marked];
  showCandidates(asked, status.tasks[task].vocabulary, marked, (chosen) => perform(() => answer(chosen)));
  byId("why").ariaBusy = true;
  call("why", { at: asked.at, label }).then((why) => {
    if (question !== asked || asked.candidates[marked].label !== label) return;
    showWhy(asked, label, why);
    byId("why").ariaBusy = false;
  }, showError);
}

/** A label of null skips. `made` defines a new label. */
async function answer(label, made) {
  if (label === undefined) return;
  const { at, reverse } = question;
  const { others, rest, count } = ticked();
  const outcome = label ? ` as ${labelText(label, task)}` : "";
  const request = { questions: [at, ...others], rest, label, new: made };
  const screen = await sendAnswer(request, at.headers.join(" → ") + (outcome || " skipped"));
  if (!screen) return;
  show(screen);
  if (label) lastLabel[task] = label;
  const stays = label === "other" && reverse && reverse !== "other" ? `. The other way round, ${reverse} stays` : "";
  toast(`${label ? "Saved" : "Skipped"} ${counted(count + 1, nounOf(task))}${outcome}${stays}`);
}

const ask = async (body) => show(await call("ask", body));

function askAbout(columns, itsTask = task) {
  const headers = columns.map((index) => question.grid.headers[index]);
  return ask({ at: { ...question.at, task: itsTask, columns, headers } });
}

/** Put a column at a place in the question. If it is a pair's other end, they change places. */
function moveTo(index, place) {
  const { columns } = question.at;
  if (task === "joins" || columns.at(place) === index) return;
  return askAbout(columns.includes(index) ? columns.toReversed() : columns.with(place, index));
}

const clickColumn = ({ role, at }, { shiftKey }) => (role ? showValues(at) : moveTo(at.columns[0], shiftKey ? 0 : -1));

/** The next column along that is not already in the question. */
function beside(from, step) {
  const width = question.grid.headers.length;
  const along = Array.from({ length: width }, (_, n) => (from + step * n + width) % width);
  return along.find((index) => !question.at.columns.includes(index)) ?? from;
}

async function showValues(at) {
  const rows = (await call("values", { at })).map((value) => make("p", { className: "mono" }, value));
  byId("values-title").textContent = `The values read from ${at.headers[0]}`;
  byId("whole-values").replaceChildren(...orEmpty(rows, "None."));
  await showDialog("values");
}

async function choose() {
  if (task === "joins") return;
  if (task === "privacy") {
    const options = status.categories.map((value) => ({ value, content: [make("b", {}, value)] }));
    const search = (text) => options.filter(({ value }) => value.includes(text.toLowerCase()));
    return answer(await pick("It is personal data of this category", search));
  }
  const choice = await chooseLabel(`Search the ${task}, or name a new one`, status.tasks[task].vocabulary, true);
  if (choice?.make === undefined) return answer(choice?.label);
  const save = (made) => answer(made.name, made);
  await define({ task, name: choice.make }, status, { title: "A new", verb: "Create and apply", save });
}

const opening = (each) => ({ value: () => ask({ at: each.at }), content: [summary(each)] });

async function reopen(body) {
  show(await call("reopen", body));
  toast(`Done: ${status.undo.text}`);
}

function searchHistory(skipped) {
  const search = async (text) =>
    (await call("history", { text, skipped })).map((each) => {
      const { value, content } = opening(each);
      const time = new Date(`${each.taken_at}Z`).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
      return { value, content: [...content, span("figure muted", time)], action: ["Take back", () => reopen({ at: each.at })] };
    });
  const nSkipped = Object.values(status.tasks).reduce((sum, { n_skipped }) => sum + n_skipped, 0);
  const actions = [
    [skipped ? "Show all answers" : "Show only skipped", () => searchHistory(!skipped)],
    [`Bring back ${counted(nSkipped, "skipped question")}`, () => reopen({})],
  ];
  const placeholder = "Search your answers by header, table, value or label";
  return pick(placeholder, search, nSkipped ? actions : []).then((act) => act?.());
}

async function retry() {
  const screen = await sendUnsaved();
  if (screen) show(screen);
  if (!hasUnsaved()) toast("Saved what had not been saved");
}

const anyTime = {
  open: ({ target }) => ask({ task: target.closest("button").dataset.task }),
  nextTab() {
    const tasks = [...document.querySelectorAll(".tabs button:not([hidden])")].map((tab) => tab.dataset.task);
    return ask({ task: tasks[(tasks.indexOf(task) + 1) % tasks.length] });
  },
  async find() {
    const search = async (text) => (await call("find", { task, text })).map(opening);
    await (await pick("Find a column by header, table, value or label", search))?.();
  },
  history: () => searchHistory(false),
  async labels() {
    while (await changeLabel(status)) {
      await ask(question ? { at: question.at } : { task });
      delete lastLabel[task];
      toast(`Done: ${status.undo.text}`);
    }
  },
  async undo() {
    const last = status.undo;
    if (!last) return;
    try {
      show(await call("undo", { step: last.step, task }));
    } catch (error) {
      call("status").then(follow, () => {});
      throw error;
    }
    delete lastLabel[task];
    toast(`Undid ${last.text}`);
  },
  async save() {
    toast("Saving the model…");
    const { path, is_update, command } = await call("save");
    byId("toast").togglePopover(false);
    byId("saved-title").textContent = is_update ? "Updated the model" : "Saved the model";
    byId("saved-path").textContent = path;
    byId("saved-command").textContent = command;
    await showDialog("saved");
  },
  export: () => byId("export").click(),
  help: () => showDialog("help"),
  retry,
  discard: discardUnsaved,
};

const onQuestion = {
  accept: () => answer(question.candidates[marked].label),
  candidate: ({ key }) => answer(question.candidates[key - 1]?.label),
  again: () => answer(lastLabel[task]),
  none: () => answer(status.tasks[task].vocabulary ? "other" : "no"),
  skip: () => answer(null),
  choose,
  mark: ({ key }) => mark(marked + (key === "ArrowUp" ? -1 : 1)),
  move({ key, shiftKey }) {
    const place = shiftKey ? 0 : -1;
    return moveTo(beside(question.at.columns.at(place), key === "ArrowLeft" ? -1 : 1), place);
  },
  swap: () => task === "relations" && askAbout(question.at.columns.toReversed()),
  relate() {
    const [subject] = question.at.columns;
    return task === "types" && askAbout([subject, beside(subject, 1)], "relations");
  },
  values: () => showValues(question.grid.columns.findLast(({ role }) => role).at),
  group() {
    const checked = !boxes().every((box) => box.checked);
    for (const box of boxes()) box.checked = checked;
    showScope(question);
  },
};

const KEYS = {
  ...{ enter: "accept", ".": "again", 0: "none", s: "skip", "/": "choose", u: "undo", g: "group" },
  ...{ 1: "candidate", 2: "candidate", 3: "candidate", 4: "candidate", 5: "candidate" },
  ...{ arrowup: "mark", arrowdown: "mark", arrowleft: "move", arrowright: "move" },
  ...{ r: "relate", x: "swap", v: "values", t: "nextTab", f: "find", h: "history", l: "labels" },
  ...{ m: "save", e: "export", "?": "help" },
};

function run(name, event) {
  const action = anyTime[name] ?? (question && onQuestion[name]);
  if (action) perform(() => action(event));
}

document.addEventListener("keydown", (event) => {
  const { key, target, repeat } = event;
  // A key that is held down must not answer question after question, or go on into a dialog.
  if (repeat && key === "Enter") return event.preventDefault();
  const name = KEYS[key.toLowerCase()];
  const isForOthers = event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog, .field");
  if (!name || isForOthers || (name === "accept" && target.matches("button, a"))) return;
  event.preventDefault();
  if (!repeat || key.startsWith("Arrow")) run(name, event);
});

// A double click's second half lands on whatever its first half brought up, which nobody has seen.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || event.target.closest(".member")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, a");
  // Otherwise the next Enter would press this button again.
  control?.blur();
  if (control?.dataset.action) run(control.dataset.action, event);
});

for (const [place, select] of [byId("subject"), byId("object")].entries()) {
  select.onchange = () => {
    select.blur();
    perform(() => moveTo(select.selectedIndex, place));
  };
}

perform(async () => {
  await ask({});
  if (hasUnsaved()) await retry();
});
