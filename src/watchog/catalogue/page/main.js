// The view is a function of the address, so links, Back and Forward all work.

const NO_MATCH = "Nothing matches. Try fewer words or filters.";
const inTables = (found) => `${counted(found.length, "column")} in ${counted(countTables(found), "table")}`;

function listView(name, kind, rowsOf, titleOf, none = NO_MATCH) {
  const render = (parameters) => {
    const rows = rowsOf(parameters);
    const empty = [...parameters.keys()].some((key) => Object.hasOwn(LABELS, key)) ? NO_MATCH : none;
    return [list(kind, titleOf(rows), rows, { parameters, empty })];
  };
  return { name, render, isFiltered: true };
}

/** Here the confidence is the join's, and the other filters choose either of its columns. */
function matchingJoins(parameters) {
  const [least, most] = [Number(parameters.get("min") ?? 0), Number(parameters.get("max") ?? 100)];
  const chosen = new Set(matching(new URLSearchParams(changed(parameters, { min: null, max: null }).slice(1))));
  return joins.filter(({ column, key, confidence }) =>
    least <= confidence && confidence <= most && (chosen.has(column) || chosen.has(key)));
}

function matchingGaps(parameters) {
  const [words, outcome] = [wordsOf(parameters.get("q") ?? ""), parameters.get("outcome")];
  return gaps.filter((gap) =>
    (!outcome || gap.outcome === outcome) && words.every((word) => fold(`${gap.source} ${gap.reason}`).includes(word)));
}

const VIEWS = new Map(Object.entries({
  overview: { name: "Overview", render: overview },
  columns: listView("Columns", COLUMNS, matching, inTables, "No table was read."),
  tables: listView("Tables", TABLES, (parameters) => [...Map.groupBy(matching(parameters), (column) => column.table)],
    (rows) => counted(rows.length, "table"), "No table was read."),
  types: listView("Types", TYPES, (parameters) => grouped(matching(parameters), lineOf),
    (rows) => counted(rows.length, "type"), "No table was read."),
  joins: listView("Joins", JOINS, matchingJoins, (rows) => counted(rows.length, "join"), "No join is declared, and none was found."),
  gaps: listView("Not read", GAPS, matchingGaps, (rows) => `${number(rows.length)} not read, or read in part`, "Everything was read."),
  table: { render: tableView },
}));

const current = () => new URLSearchParams(location.hash.slice(1));
const remember = (state) => history.replaceState({ ...history.state, ...state }, "");
const viewLinks = () => [...byId("view").querySelectorAll("a")];
let lastTyped = null;

/** What is typed into one field without a break is one step of the history. */
function go(href, field = null) {
  if (field && field === lastTyped) history.replaceState(null, "", href);
  else history.pushState(null, "", href);
  show();
  lastTyped = field;
}

function show() {
  const parameters = current();
  const key = VIEWS.has(parameters.get("view")) ? parameters.get("view") : "overview";
  const view = VIEWS.get(key);
  lastTyped = null;
  // The lists of columns, tables, types and joins share their filters.
  const shared = key === "gaps" ? {} : Object.fromEntries(FILTERS.map((name) => [name, parameters.getAll(name)]));
  for (const tab of byId("tabs").children) {
    const { view } = tab.dataset;
    tab.href = address({ view, ...(view === "overview" || view === "gaps" ? {} : shared) });
    tab.ariaCurrent = view === (key === "table" ? "tables" : key) ? "page" : null;
  }
  showFilters(parameters, view);
  byId("view").replaceChildren(...view.render(parameters).filter(Boolean));
  const title = byId("view").querySelector("h2").textContent;
  byId("status").textContent = title;
  document.title = `${view.name ?? title} · Watchog catalogue`;
}

/** Focus whatever takes the place of an element that the new view has removed. */
function refocus(before, fallback) {
  if (before.isConnected && before !== document.body && before.checkVisibility()) return;
  const chosen = byId("view").querySelector(".chosen");
  const target = (before.id && byId(before.id)) || fallback || chosen || byId("view").querySelector("h2");
  target.focus({ preventScroll: true });
  if (target === chosen) chosen.scrollIntoView({ block: "center" });
}

function follow(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  remember({ scroll: scrollY, link: viewLinks().indexOf(link) });
  go(link.getAttribute("href"));
  scrollTo(0, 0);
  refocus(link);
}

function start() {
  for (const [view, { name }] of VIEWS) {
    if (name) byId("tabs").appendChild(make("a", name)).dataset.view = view;
  }
  startFilters();
  history.scrollRestoration = "manual";
  addEventListener("click", follow);
  addEventListener("popstate", () => {
    const before = document.activeElement;
    show();
    scrollTo(0, history.state?.scroll ?? 0);
    refocus(before, viewLinks()[history.state?.link]);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input[type=search]")) return;
    event.preventDefault();
    byId("search").select();
    byId("search").focus();
  });
  show();
  byId("view").querySelector(".chosen")?.scrollIntoView({ block: "center" });
}

start();
