/** Choosing a label, and making, editing, merging and deleting one's own. */

import { pick, show } from "./dialogs.js";
import { button, byId, counted, labelText, make, orEmpty, span } from "./dom.js";
import { call } from "./server.js";

const NONE = { name: "other", description: "None of the labels fits." };
const kindOf = (task) => task.slice(0, -1);

/** Resolves to `{ label }`, or with `canMake` perhaps to `{ make }`, the name for a new one. */
export function chooseLabel(placeholder, vocabulary, canMake) {
  return pick(placeholder, (text) => {
    const query = text.toLowerCase();
    const rank = ({ name, description }) => {
      const names = [name, labelText(name)].map((each) => each.toLowerCase());
      const tests = [
        names.includes(query),
        names.some((each) => each.startsWith(query)),
        names.some((each) => each.includes(query)),
        description?.toLowerCase().includes(query),
      ];
      return tests.indexOf(true);
    };
    const found = [...vocabulary, NONE]
      .filter((label) => rank(label) >= 0)
      .sort((a, b) => rank(a) - rank(b) || Boolean(b.own) - Boolean(a.own));
    const options = found.map(({ name, description, own }) => ({
      value: { label: name },
      content: [
        span("line", make("b", {}, labelText(name)), own && span("chip answer", "yours"), span("muted", description)),
      ],
    }));
    if (canMake && text && !found.some((label) => rank(label) === 0)) {
      const content = [span("line", span("chip answer", "new…"), make("b", {}, text))];
      // After the names that match, and before the labels that match by description alone.
      options.splice(found.filter((label) => rank(label) < 3).length, 0, { value: { make: text }, content });
    }
    return options;
  }, canMake ? [["Make a new one…", { make: "" }]] : []);
}

/**
 * Ask what a label means, until `save(definition)` takes it or the dialog is closed.
 * Resolves to what `save` did.
 */
export function define(label, status, { title, verb, save }) {
  const form = byId("definition").querySelector("form");
  const { name, description, parent, privacy } = form.elements;
  const parents = status.tasks.types.vocabulary.map((each) => each.name).filter((each) => each !== label.name);
  parent.replaceChildren(new Option("Nothing broader", ""), ...parents.sort().map((each) => new Option(each)));
  privacy.replaceChildren(
    new Option("No", ""),
    new Option("Yes", "yes"),
    ...status.categories.map((each) => new Option(`Yes: ${each}`, each)),
  );
  name.value = label.name;
  description.value = label.description ?? "";
  parent.value = label.parent ?? "";
  privacy.value = label.category ?? (label.personal ? "yes" : "");
  description.autofocus = Boolean(label.name);
  for (const field of form.querySelectorAll(".of-type")) field.hidden = label.task !== "types";
  byId("definition-title").textContent = `${title} ${kindOf(label.task)}`;
  byId("definition-done").textContent = verb;
  byId("definition-problem").textContent = "";

  return show("definition", (finish) => {
    let isSaving = false;
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (isSaving) return;
      isSaving = true;
      await save({
        name: name.value.trim(),
        description: description.value.trim(),
        parent: parent.value,
        personal: Boolean(privacy.value),
        category: privacy.value === "yes" ? "" : privacy.value,
      }).then(finish, (error) => (byId("definition-problem").textContent = error.message));
      isSaving = false;
    };
  });
}

const CHANGES = {
  Edit: (label, status) =>
    define(label, status, {
      title: "Edit the",
      verb: "Save",
      save: (now) => call("edit_label", { task: label.task, name: label.name, now }),
    }),
  async Merge({ task, name }, status) {
    const others = status.tasks[task].vocabulary.filter((each) => each.name !== name);
    const choice = await chooseLabel(`Merge ${name} into`, others, false);
    return choice && call("merge_label", { task, name, into: choice.label });
  },
  Delete: ({ task, name }) => call("delete_label", { task, name }),
};

/** List people's own labels, and make one change. Resolves to the status after it, if any. */
export async function changeLabel(status) {
  const labels = await call("labels");
  const change = await show("labels", (finish) => {
    const rows = labels.map((label) => {
      const { name, task, description, parent, category, personal, n_answers } = label;
      const facts = [kindOf(task), counted(n_answers, "answer"), parent && `a kind of ${parent}`, description];
      const line = span("line", make("b", {}, name), personal && span("chip yes", category ?? "personal"));
      const buttons = Object.entries(CHANGES).map(([text, act]) => button(text, () => finish(() => act(label, status))));
      return make("div", { className: "option" }, span("summary", line, span("muted", facts.filter(Boolean).join(" · "))), ...buttons);
    });
    byId("own-labels").replaceChildren(...orEmpty(rows, "None yet. To make one, press / at a question."));
  });
  return change?.();
}
