/** The dialogs that all others are built on: showing one, and choosing from a list. */

import { button, byId, make, orEmpty, showError } from "./dom.js";

for (const dialog of document.querySelectorAll("dialog")) {
  const close = Object.assign(button("✕", () => dialog.close()), { className: "close", ariaLabel: "Close" });
  dialog.querySelector("header").append(close);
  // Where the press began counts, since selecting a field's text may end outside the dialog.
  dialog.onmousedown = ({ clientX: x, clientY: y, target, detail }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && detail === 1 && (x < left || x > right || y < top || y > bottom)) dialog.close();
  };
}

/**
 * Show a dialog, after `prepare(finish)` has filled it.
 * Resolves, once it has closed, to what `finish` was given, if it was called.
 */
export function show(id, prepare = () => {}) {
  const dialog = byId(id);
  let result;
  prepare((value) => {
    result = value;
    dialog.close();
  });
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(result)));
}

/**
 * Let the person choose among what `search(text)` gives: `{ value, content, action }` each.
 * An action, and each of `actions`, is a button's `[text, value]`.
 */
export function pick(placeholder, search, actions = []) {
  const [query, list] = ["query", "options"].map(byId);
  let [options, marked, latest] = [[], 0, null];

  return show("palette", (finish) => {
    const buttonFor = ([text, value]) =>
      button(text, (event) => {
        event.stopPropagation();
        finish(value);
      });
    function draw() {
      const rows = options.map(({ value, content, action }, index) => {
        const properties = { className: "option", role: "option", ariaSelected: `${index === marked}` };
        return make("div", { ...properties, onclick: () => finish(value) }, ...content, action && buttonFor(action));
      });
      list.replaceChildren(...orEmpty(rows, "No match."));
      rows[marked]?.scrollIntoView({ block: "nearest" });
    }
    query.oninput = () => {
      const mine = Promise.resolve(search(query.value.trim()))
        .catch((error) => showError(error) ?? [])
        .then((found) => {
          if (latest !== mine) return;
          [options, marked] = [found, 0];
          draw();
        });
      latest = mine;
    };
    query.onkeydown = async (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || !(step || event.key === "Enter")) return;
      event.preventDefault();
      await latest;
      if (!options.length) return;
      if (!step) return event.repeat || finish(options[marked].value);
      marked = (marked + step + options.length) % options.length;
      draw();
    };
    Object.assign(query, { value: "", placeholder, ariaLabel: placeholder });
    byId("palette-actions").replaceChildren(...actions.map(buttonFor));
    list.replaceChildren();
    query.oninput();
  });
}
