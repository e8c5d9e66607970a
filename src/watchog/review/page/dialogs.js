import { byId, make } from "./dom.js";

/**
 * Let the person choose among what `search(text)` gives: `{ value, content }` each.
 * Resolves to the value, or to undefined after Escape.
 */
export function pick(placeholder, search) {
  const [dialog, query, list] = ["palette", "query", "options"].map(byId);
  let [options, marked, latest] = [[], 0, null];

  return new Promise((resolve) => {
    function finish(value) {
      dialog.close();
      resolve(value);
    }
    function show() {
      const rows = options.map(({ value, content }, index) => {
        const properties = { className: "option", role: "option", onclick: () => finish(value) };
        return make("div", { ...properties, ariaSelected: `${index === marked}` }, ...content);
      });
      list.replaceChildren(...(rows.length ? rows : [make("p", { className: "empty" }, "No match.")]));
      rows[marked]?.scrollIntoView({ block: "nearest" });
    }
    query.oninput = () => {
      const mine = Promise.resolve(search(query.value.trim())).then((found) => {
        if (latest !== mine) return;
        [options, marked] = [found, 0];
        show();
      });
      latest = mine;
    };
    query.onkeydown = async (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || !(step || event.key === "Enter")) return;
      event.preventDefault();
      await latest;
      if (!options.length) return;
      if (!step) return finish(options[marked].value);
      marked = (marked + step + options.length) % options.length;
      show();
    };
    dialog.oncancel = () => resolve(undefined);
    Object.assign(query, { value: "", placeholder, ariaLabel: placeholder });
    list.replaceChildren();
    query.oninput();
    dialog.showModal();
  });
}

/** Ask what a new label means. Resolves to undefined after Escape. */
export function define(title) {
  const dialog = byId("definition");
  const form = dialog.querySelector("form");
  byId("definition-title").textContent = title;
  form.reset();
  dialog.showModal();
  return new Promise((resolve) => {
    const { description, personal } = form.elements;
    form.onsubmit = () => resolve({ description: description.value, personal: personal.checked });
    dialog.oncancel = () => resolve(undefined);
  });
}
