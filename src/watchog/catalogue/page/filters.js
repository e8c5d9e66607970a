// The filters. They are made once and then only updated, so that they keep the focus.

const MENUS = ["type", "verdict", "category"];
const FILTERS = ["q", "table", "min", "max", ...MENUS];
const typed = [...byId("controls").querySelectorAll("input[name]")];

const LABELS = {
  q: (text) => `“${text}”`,
  table: (text) => `Table: ${text}`,
  min: (value) => `${value}% or more`,
  max: (value) => `${value}% or less`,
  type: (name) => (name === NO_TYPE ? "No type" : name),
  verdict: (verdict) => VERDICTS.get(verdict) ?? verdict,
  category: spaced,
  outcome: (outcome) => outcome,
};

/** The address of the parameters, with some replaced. */
function changed(parameters, changes) {
  const all = Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)]));
  return address({ ...all, ...changes });
}

function startFilters() {
  const option = (menu, value, count, depth = 0) => {
    const label = make("label.option", make("input", { type: "checkbox", value }), make("span", LABELS[menu](value)), muted(number(count)));
    label.style.marginLeft = `${1.3 * depth}rem`;
    byId(menu).querySelector(".options").append(label);
  };
  // Each type comes after its parent, and choosing that includes it.
  const path = ([name]) => types.get(name).line.toReversed().join(" ");
  for (const [name, found] of grouped(columns, lineOf).sort((a, b) => (path(a) < path(b) ? -1 : 1))) {
    option("type", name, found.length, types.get(name).line.length - 1);
  }
  for (const verdict of VERDICTS.keys()) option("verdict", verdict, withVerdict(columns, verdict).length);
  for (const [name, found] of grouped(columns, (column) => column.categories)) option("category", name, found.length);
  byId("category").hidden = !byId("category").querySelector("label");

  for (const menu of MENUS) {
    byId(menu).querySelector(".options").onchange = ({ target }) => {
      const others = current().getAll(menu).filter((value) => value !== target.value);
      go(changed(current(), { [menu]: target.checked ? [...others, target.value] : others }));
    };
    byId(menu).onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      byId(menu).open = false;
      byId(menu).firstElementChild.focus();
    };
  }
  for (const name of ["click", "focusin"]) {
    addEventListener(name, ({ target }) => {
      for (const menu of MENUS.map(byId)) menu.open &&= menu.contains(target);
    });
  }
  byId("type-search").oninput = ({ target }) => {
    const scores = wordsOf(target.value).map(typeScores);
    for (const box of byId("type").querySelectorAll(".options input")) {
      box.parentElement.hidden = !scores.every((score) => score.get(box.value));
    }
  };
  for (const input of typed) input.oninput = () => go(changed(current(), { [input.name]: input.value }), input);
  byId("search").oninput = ({ target }) => {
    const here = VIEWS.get(current().get("view"))?.isFiltered ? current() : new URLSearchParams({ view: "columns" });
    go(changed(here, { q: target.value }), target);
  };
}

function showFilters(parameters, view) {
  byId("filters").hidden = !view.isFiltered;
  byId("controls").hidden = view.name === "Not read";
  for (const input of [...typed, byId("search")]) {
    const value = parameters.get(input.name || "q") ?? "";
    if (input.value !== value) input.value = value;
  }
  for (const menu of MENUS) {
    const chosen = parameters.getAll(menu);
    byId(menu).classList.toggle("used", chosen.length > 0);
    for (const box of byId(menu).querySelectorAll(".options input")) box.checked = chosen.includes(box.value);
  }
  const chips = [...parameters].filter(([name]) => Object.hasOwn(LABELS, name)).map(([name, value]) => {
    const href = changed(parameters, { [name]: parameters.getAll(name).filter((each) => each !== value) });
    return make("a.chip.type", { href, ariaLabel: `Remove the filter ${LABELS[name](value)}` }, `${LABELS[name](value)} ×`);
  });
  const clear = make("a", { href: address({ view: parameters.get("view") }) }, "Clear all");
  byId("active").replaceChildren(...chips, ...(chips.length ? [clear] : []));
}
