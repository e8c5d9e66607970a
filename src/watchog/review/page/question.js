import { byId, counted, labelText, make, meter, percent, span, summary } from "./dom.js";

const headerOf = (grid, column) => grid.columns.find(({ index }) => index === column).header;

export function showGrid({ grid, columns: focus }, onColumn) {
  const roles = focus.length === 1 ? ["focus"] : ["focus subject", "focus object"];
  const cell = (tag, { index }, ...content) => {
    const properties = { className: roles[focus.indexOf(index)] ?? "" };
    return make(tag, { ...properties, onclick: (event) => onColumn(index, event.shiftKey) }, ...content);
  };
  const chip = ({ answer, guess }) =>
    answer ? span("chip answer", labelText(answer)) : span("chip", guess ?? "?");
  const heads = grid.columns.map((column) => cell("th", column, span("name", column.header), chip(column)));
  const height = Math.max(...grid.columns.map(({ cells }) => cells.length));
  const rows = Array.from({ length: height }, (_, row) =>
    make("tr", {}, ...grid.columns.map((column) => cell("td", column, column.cells[row]))),
  );
  byId("grid").replaceChildren(make("thead", {}, make("tr", {}, ...heads)), make("tbody", {}, ...rows));
  const size = [grid.n_rows !== null && counted(grid.n_rows, "row"), counted(grid.width, "column")];
  byId("table-id").textContent = grid.id;
  byId("table-size").textContent = size.filter(Boolean).join(", ");

  const frame = byId("grid").parentElement;
  const head = heads[grid.columns.findIndex(({ index }) => index === focus.at(-1))];
  frame.scrollTo(head.offsetLeft + (head.offsetWidth - frame.clientWidth) / 2, 0);

  const [first, second] = focus.map((at) => headerOf(grid, at));
  const words = second
    ? ["How does ", span("subject", first), " relate to ", span("object", second), "?"]
    : ["What is ", span("subject", first), "?"];
  byId("prompt").replaceChildren(...words);
}

export function showCandidates({ candidates, answer }, vocabulary, marked, onAnswer) {
  const descriptions = new Map(vocabulary.map(({ name, description }) => [name, description]));
  descriptions.set("other", vocabulary.length ? "None of the labels fits." : "Press / to make the first label.");
  const rows = candidates.map(({ label, confidence }, index) =>
    make(
      "button",
      { className: "candidate", ariaCurrent: `${index === marked}`, onclick: () => onAnswer(label) },
      make("kbd", {}, index + 1),
      span(
        "line",
        make("b", {}, labelText(label)),
        label === answer && span("chip answer", "yours"),
        span("muted", descriptions.get(label)),
      ),
      meter(confidence),
      span("figure", percent(confidence)),
    ),
  );
  byId("candidates").replaceChildren(...rows);
}

export function showWhy({ grid }, label, { reasons, labelled }) {
  const scale = Math.max(1, ...reasons.map(({ weight }) => Math.abs(weight)));
  const rows = reasons.map(({ kind, column, text, weight }) =>
    make(
      "div",
      { className: "reason", title: "How much the label's log-odds fall without it" },
      span("muted", kind),
      span("samples", kind === "values" ? `all of ${headerOf(grid, column)}` : text),
      meter(Math.abs(weight) / scale, weight < 0 ? "against" : ""),
      span("figure", `${weight < -0.05 ? "−" : "+"}${Math.abs(weight).toFixed(1)}`),
    ),
  );
  byId("why-title").replaceChildren("Why ", span("subject", labelText(label)), "?");
  byId("reasons").replaceChildren(
    ...(rows.length ? rows : [make("p", { className: "empty" }, "Nothing to weigh yet.")]),
  );
  byId("labelled-title").hidden = !labelled.length;
  byId("labelled").replaceChildren(...labelled.map((item) => member("div", item)));
}

export function showGroup(question, onChange) {
  const group = question?.group ?? [];
  const noun = question?.columns.length === 2 ? "similar pair" : "similar column";
  const rows = group.map((item) => member("label", item, make("input", { type: "checkbox", onchange: onChange })));
  byId("group-title").textContent = counted(group.length, noun);
  byId("select-all").disabled = !group.length;
  byId("members").replaceChildren(
    ...(rows.length ? rows : [make("p", { className: "empty" }, "Nothing unlabelled is much like this.")]),
  );
}

function member(tag, item, ...before) {
  const likeness = make("span", { className: "figure muted", title: "Likeness" }, percent(item.likeness));
  return make(tag, { className: "member" }, ...before, summary(item), likeness);
}
