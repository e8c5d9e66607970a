export const byId = (id) => document.getElementById(id);

/** Strings become text nodes, so a table's content is never read as markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const span = (className, ...children) => make("span", { className }, ...children);
export const button = (text, onclick) => make("button", { type: "button", onclick }, text);
export const orEmpty = (rows, text) => (rows.length ? rows : [make("p", { className: "empty" }, text)]);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const number = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

const WORDS = {
  privacy: (label) => ({ yes: "personal", no: "not personal" })[label] ?? `personal (${label})`,
  joins: (label) => (label === "yes" ? "a join" : "no join"),
};

export const labelText = (label, task) => WORDS[task]?.(label) ?? (label === "other" ? "none" : label);

export function meter(share, className = "") {
  const fill = span(className);
  fill.style.width = percent(share);
  return span("meter", fill);
}

/** A question about another table, in two lines. */
export function summary({ at, title, samples, said }) {
  const line = span(
    "line",
    make("b", {}, title),
    make("span", { className: "muted", title: at.id }, at.id.split("/").at(-1)),
    said && span(said === "skipped" ? "chip" : "chip answer", said),
  );
  return span("summary", line, span("samples", samples.join("  ·  ")));
}

let toastTimer;

export function toast(text, isError = false) {
  const element = Object.assign(byId("toast"), { textContent: text, className: isError ? "error" : "" });
  // Showing it anew puts it above any dialog.
  element.togglePopover(false);
  element.showPopover();
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.hidePopover(), isError ? 10000 : 4000);
}

export const showError = (error) => toast(error.message, true);
