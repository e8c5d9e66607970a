export const byId = (id) => document.getElementById(id);

/** Strings become text nodes, so a table's content is never read as markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const span = (className, ...children) => make("span", { className }, ...children);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const labelText = (label) => (label === "other" ? "none" : label);

export function meter(share, className = "") {
  const fill = span(className);
  fill.style.width = percent(share);
  return span("meter", fill);
}

/** A column or pair of another table, in two lines. */
export function summary({ id, header, samples, answer }) {
  const title = span(
    "line",
    make("b", {}, header),
    make("span", { className: "muted", title: id }, id.split("/").at(-1)),
    answer && span("chip answer", labelText(answer)),
  );
  return span("summary", title, span("samples", samples.join("  ·  ")));
}

let toastTimer;

export function toast(text, isError = false) {
  const element = byId("toast");
  Object.assign(element, { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), isError ? 10000 : 4000);
}
