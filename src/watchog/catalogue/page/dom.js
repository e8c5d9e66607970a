// Making elements. Users' text enters the page as text nodes alone.

const byId = (id) => document.getElementById(id);

/** `make("a.chip", { href }, "text")`. The properties are optional, and empty children dropped. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat().filter(Boolean));
  return element;
}

const numberFormat = new Intl.NumberFormat("en");
const number = (value) => (value === null ? "not counted" : numberFormat.format(value));
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const muted = (...children) => make("span.muted", ...children);

/** The address of a view. A list becomes a repeated parameter. */
function address(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().filter((value) => value || value === 0).map((value) => [name, value]));
  return `#${new URLSearchParams(pairs)}`;
}

function card(title, ...children) {
  return make("section.card", make("header", make("h2", title)), ...children);
}

/** A bar of one or more parts, each a class and a share of the whole width. */
function meter(...parts) {
  return make("div.meter", parts.filter(([, share]) => share > 0).map(([name, share]) => {
    const part = make(`span.${name}`);
    part.style.width = `${100 * share}%`;
    return part;
  }));
}

/** The first items, then a button that shows the others and hands them its focus. */
function firstFew(container, items, most, render) {
  if (items.length <= most + 1) most = items.length;
  container.append(...items.slice(0, most).map(render));
  if (items.length === most) return container;
  const more = make("button.more", `and ${number(items.length - most)} more`);
  more.onclick = () => {
    const place = container.children.length - 1;
    more.remove();
    firstFew(container, items.slice(most), 200, render);
    const first = container.children[place];
    (first.querySelector("a") ?? first).focus();
  };
  container.append(more);
  return container;
}

function download(name, rows) {
  const cell = (value) => {
    const text = Array.isArray(value) ? value.join("; ") : String(value ?? "");
    // A spreadsheet would run such a text as a formula.
    const safe = /^([\t\r]|\s*[=+\-@])/.test(text) ? `'${text}` : text;
    return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  // Without the byte order mark, Excel does not read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  make("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
