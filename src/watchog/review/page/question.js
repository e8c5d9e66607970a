/** Drawing a question: its table, its candidates, the reasons, and what else it may cover. */

import { byId, counted, labelText, make, meter, number, orEmpty, percent, span, summary } from "./dom.js";

const DESCRIPTIONS = {
  privacy: { yes: "It describes people. Press / to choose a category.", no: "It does not describe people." },
  joins: { yes: "It refers to that key.", no: "It does not refer to that key." },
};

export const nounOf = (task) => ({ relations: "pair", joins: "join" })[task] ?? "column";

/** `onColumn(column, event)` is told of a click on any of a column's cells. */
export function showGrid({ at, grid }, onColumn) {
  const cell = (tag, column, ...content) =>
    make(tag, { className: column.role ? `focus ${column.role}` : "", onclick: (event) => onColumn(column, event) }, ...content);
  const chip = ({ answer, guess }) => (answer ? span("chip answer", labelText(answer)) : span("chip", guess ?? "?"));
  const heads = grid.columns.map((column) => cell("th", column, span("name", ...column.at.headers), chip(column)));
  const height = Math.max(...grid.columns.map(({ cells }) => cells.length));
  const rows = Array.from({ length: height }, (_, row) =>
    make("tr", {}, ...grid.columns.map((column) => cell("td", column, column.cells[row]))),
  );
  byId("grid").replaceChildren(make("thead", {}, make("tr", {}, ...heads)), make("tbody", {}, ...rows));
  const size = [grid.n_rows !== null && counted(grid.n_rows, "row"), counted(grid.headers.length, "column")];
  const id = at.key ? `${at.id} → ${at.key.id}` : at.id;
  Object.assign(byId("table-id"), { textContent: id, title: id });
  byId("table-size").textContent = size.filter(Boolean).join(", ");
  Object.assign(byId("table-problem"), { hidden: !grid.problem, textContent: `Its cells were not read again. ${grid.problem}` });
  showPickers(at, grid.headers);
  showPrompt(at);

  const frame = byId("grid").parentElement;
  const head = heads[grid.columns.findIndex(({ role }) => role)];
  frame.scrollTo(head.offsetLeft + (head.offsetWidth - frame.clientWidth) / 2, 0);
  if (at.task === "relations" || at.key) frame.scrollTo(0, 0);
}

function showPickers({ task, columns }, headers) {
  const isPair = task === "relations";
  for (const [place, select] of [byId("subject"), byId("object")].entries()) {
    select.parentElement.hidden = task === "joins" || place >= columns.length;
    select.replaceChildren(...(select.parentElement.hidden ? [] : headers).map((header) => new Option(header)));
    select.selectedIndex = columns[place];
  }
  byId("subject-name").textContent = isPair ? "Subject" : "Column";
  byId("swap").hidden = !isPair;
  byId("relate").hidden = task !== "types" || headers.length < 2;
}

function showPrompt({ task, headers, key }) {
  const [first, second] = key ? [headers.join(", "), key.headers.join(", ")] : headers;
  const [subject, object] = [span("subject", first), span("object", second)];
  const words = {
    types: ["What is ", subject, "?"],
    relations: ["How does ", subject, " relate to ", object, "?"],
    privacy: ["Is ", subject, " personal data?"],
    joins: ["Does ", subject, " refer to ", object, ` in ${key?.id.split(/[/#]/).at(-1)}?`],
  };
  byId("prompt").replaceChildren(...words[task]);
  byId("choose").hidden = task === "joins";
  byId("choose").firstChild.textContent = task === "privacy" ? "Category " : "Other or new ";
  byId("none").hidden = task in DESCRIPTIONS;
}

export function showCandidates({ at, candidates, answer }, vocabulary, marked, onAnswer) {
  const descriptions = new Map(vocabulary?.map(({ name, description }) => [name, description]));
  descriptions.set("other", vocabulary?.length ? "None of the labels fits." : "Press / to make the first label.");
  const rows = candidates.map(({ label, confidence }, index) =>
    make(
      "button",
      { className: "candidate", ariaCurrent: `${index === marked}`, onclick: () => onAnswer(label) },
      make("kbd", {}, index + 1),
      span(
        "line",
        make("b", {}, labelText(label, at.task)),
        label === answer && span("chip answer", "yours"),
        span("muted", DESCRIPTIONS[at.task]?.[label] ?? descriptions.get(label)),
      ),
      ...(confidence === null ? [] : [meter(confidence), span("figure", percent(confidence))]),
    ),
  );
  byId("candidates").replaceChildren(...rows);
}

export function showWhy({ at, grid }, label, { reasons, sentences, labelled }) {
  const scale = Math.max(1, ...reasons.map(({ weight }) => Math.abs(weight)));
  const rows = reasons.map(({ kind, column, text, weight }) =>
    make(
      "div",
      { className: "reason", title: "How much the label's log-odds fall without it" },
      span("muted", kind),
      span("samples", kind === "values" ? `all of ${grid.headers[column]}` : text),
      meter(Math.abs(weight) / scale, weight < 0 ? "against" : ""),
      span("figure", `${weight < -0.05 ? "−" : "+"}${Math.abs(weight).toFixed(1)}`),
    ),
  );
  const title = at.task in DESCRIPTIONS ? ["What was found"] : ["Why ", span("subject", labelText(label)), "?"];
  byId("why-title").replaceChildren(...title);
  rows.push(...sentences.map((sentence) => make("p", { className: "sentence" }, sentence)));
  byId("reasons").replaceChildren(...orEmpty(rows, "Nothing to weigh yet."));
  byId("labelled-title").hidden = !labelled.length;
  byId("labelled").replaceChildren(...labelled.map((item) => member("div", item)));
}

/** The same column in other tables is ticked at first. What is only similar is not. */
export function showGroup(question, onChange) {
  const { same = [], similar = [], n_more_same = 0, at } = question ?? {};
  const box = (checked, covers) => make("input", { type: "checkbox", checked, covers, onchange: onChange });
  const heading = (items, text) => (items.length ? [make("h3", {}, text)] : []);
  const rest = make("label", { className: "member" }, box(true, { n: n_more_same }), `and ${number(n_more_same)} more`);
  const rows = [
    ...heading(same, `The same in ${counted(same.length + n_more_same, "other table")}`),
    ...same.map((item) => member("label", item, box(true, { n: 1, at: item.at }))),
    ...(n_more_same ? [rest] : []),
    ...heading(similar, counted(similar.length, `similar ${nounOf(at?.task)}`)),
    ...similar.map((item) => member("label", item, box(false, { n: 1, at: item.at }))),
  ];
  byId("select-all").disabled = !rows.length;
  byId("members").replaceChildren(...orEmpty(rows, "Nothing unanswered is much like this."));
  byId("members").scrollTo(0, 0);
}

export const boxes = () => [...byId("members").querySelectorAll("input")];

/** The other questions that are ticked, whether the unlisted rest is, and how many that makes. */
export function ticked() {
  const covers = boxes().filter((box) => box.checked).map((box) => box.covers);
  return {
    others: covers.flatMap(({ at }) => at ?? []),
    rest: covers.some(({ at }) => !at),
    count: covers.reduce((sum, { n }) => sum + n, 0),
  };
}

export function showScope({ at, reverse, answer, candidates }) {
  const { count } = ticked();
  const isListed = candidates.some(({ label }) => label === answer);
  const notes = [
    count && `Your answer is also for ${counted(count, `ticked ${nounOf(at.task)}`)}.`,
    answer && !isListed && `You answered ${labelText(answer, at.task)}.`,
    reverse && `The other way round, you answered ${labelText(reverse)}.`,
  ].filter(Boolean);
  Object.assign(byId("scope"), { hidden: !notes.length, textContent: notes.join(" ") });
  byId("accept").firstChild.textContent = count ? `Accept for ${number(count + 1)} ` : "Accept ";
}

function member(tag, item, ...before) {
  const likeness = item.likeness && make("span", { className: "figure muted", title: "Likeness" }, percent(item.likeness));
  return make(tag, { className: "member" }, ...before, summary(item), likeness || null);
}
