"use strict";
// Every search is one pass over all columns. Only the rows on show are ever made into elements,
// and users' text enters the page as text nodes alone.

const PAGE_ROWS = 100;
const MOST_TAGS = 8;
const NO_TYPE = "(no type)";

const byId = (id) => document.getElementById(id);
const filters = byId("filters");
const { about, tables, hasSamples, nErrors } = load();
let view = "columns";

function load() {
  const lines = byId("data").textContent.trimEnd().split("\n");
  const facts = JSON.parse(lines.shift());
  const about = new Map(Object.entries(facts.types));
  const tables = lines.map((line) => {
    const [id, nRows, packed, relations, samples] = JSON.parse(line);
    const table = { id, folded: id.toLowerCase(), nRows, relations };
    table.columns = packed.map(([header, types, confidence, byPerson], index) => ({
      table, index, header, types, confidence, byPerson,
      folded: header.toLowerCase(),
      personal: types.some((type) => about.get(type)?.[1]),
      samples: samples[index],
    }));
    return table;
  });
  const hasSamples = tables.some((table) => table.columns[0]?.samples);
  return { about, tables, hasSamples, nErrors: facts.failed };
}

// Searching

function matchingColumns() {
  const { words, table: name, type, confidence } = Object.fromEntries(new FormData(filters));
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  const part = name.trim().toLowerCase();
  const least = Number(confidence);
  const found = [];
  for (const table of tables) {
    if (!table.folded.includes(part)) continue;
    const rest = wanted.filter((word) => !table.folded.includes(word));
    for (const column of table.columns) {
      if (view === "personal" && !column.personal) continue;
      if (least && (column.confidence < least || !column.types.length)) continue;
      if (type && !typesOrNone(column).includes(type)) continue;
      if (rest.every((word) => mentions(column, word))) found.push(column);
    }
  }
  return found;
}

const typesOrNone = (column) => (column.types.length ? column.types : [NO_TYPE]);
const mentions = (column, word) =>
  column.folded.includes(word) || column.types.some((type) => type.toLowerCase().includes(word));

/** [key, columns] pairs, in the order first met. */
function grouped(columns, keysOf) {
  const groups = new Map();
  for (const column of columns) {
    for (const key of keysOf(column)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(column);
    }
  }
  return [...groups];
}

const largestFirst = (groups) => groups.sort((a, b) => b[1].length - a[1].length);
const byTable = (columns) => grouped(columns, (column) => [column.table]);
const byType = (columns) => largestFirst(grouped(columns, typesOrNone));
const countTables = (columns) => new Set(columns.map((column) => column.table)).size;

// Cells

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const number = (value) => value?.toLocaleString("en") ?? "not counted";
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const soft = (text) => make("span", { className: "soft" }, text);
const nameOf = (column) => (column ? column.header || `#${column.index}` : "(page)");
const isPersonal = (type) => about.get(type)?.[1];
const tags = (children) => make("div", { className: "tags" }, ...children);
const link = (table) =>
  make("button", { className: "link", onclick: () => showDetail(table) }, table.id);

function tag(type, text = type) {
  const onclick = () => {
    filters.elements.type.value = type;
    byId("detail").close();
    show(view === "types" ? "columns" : view);
  };
  const className = isPersonal(type) ? "tag personal" : "tag";
  return make("button", { className, onclick, title: about.get(type)?.[0] ?? "" }, text);
}

function someTags(children) {
  const nMore = children.length - MOST_TAGS;
  return tags([...children.slice(0, MOST_TAGS), nMore > 0 ? soft(`and ${nMore} more`) : ""]);
}

function confidenceOf({ byPerson, types, confidence }) {
  if (byPerson) return "Set by a person";
  if (!types.length) return "";
  return make("span", {}, make("meter", { value: confidence / 100 }), (confidence / 100).toFixed(2));
}

// Views. A field is a heading, a function from a row to a cell, and perhaps a class.

const COLUMN_FIELDS = [
  ["Column", nameOf],
  ["Type", ({ types }) => (types.length ? tags(types.map((type) => tag(type))) : soft("none"))],
  ["Confidence", confidenceOf, "number"],
  ...(hasSamples ? [["Sample values", ({ samples }) => soft(samples?.join(" · ") ?? "")]] : []),
];
const TABLE_FIELDS = [
  ["Table", ([table]) => link(table)],
  ["Rows", ([table]) => number(table.nRows), "number"],
];

const VIEWS = {
  columns: {
    rows: (columns) => columns,
    fields: [["Table", (column) => link(column.table)], ...COLUMN_FIELDS],
  },
  tables: {
    rows: byTable,
    fields: [
      ...TABLE_FIELDS,
      ["Columns", ([table]) => number(table.columns.length), "number"],
      ["Types", ([, columns]) =>
        someTags([...new Set(columns.flatMap((column) => column.types))].map((type) => tag(type)))],
    ],
  },
  types: {
    rows: byType,
    fields: [
      ["Type", ([type]) => tag(type)],
      ["Meaning", ([type]) => soft(about.get(type)?.[0] ?? "")],
      ["Personal", ([type]) => (isPersonal(type) ? "yes" : "")],
      ["Columns", ([, columns]) => number(columns.length), "number"],
      ["Tables", ([, columns]) => number(countTables(columns)), "number"],
    ],
  },
  personal: {
    rows: (columns) => largestFirst(byTable(columns)),
    fields: [
      ...TABLE_FIELDS,
      ["Columns that may hold personal data", ([, columns]) =>
        someTags(columns.map((column) => {
          const type = column.types.find(isPersonal);
          return tag(type, `${nameOf(column).slice(0, 40)}: ${type}`);
        }))],
    ],
  },
};

function fill(element, fields, rows) {
  const row = (cell, content) =>
    make("tr", {}, ...fields.map((field) => make(cell, { className: field[2] ?? "" }, content(field))));
  element.replaceChildren();
  if (!rows.length) return;
  const body = make("tbody", {});
  for (const each of rows) body.append(row("td", (field) => field[1](each)));
  element.append(make("thead", {}, row("th", (field) => field[0])), body);
}

function show(newView = view) {
  view = newView;
  for (const button of document.querySelectorAll("nav button")) {
    button.ariaCurrent = button.dataset.view === view;
  }
  const least = filters.elements.confidence.valueAsNumber;
  byId("least").textContent = least ? `${(least / 100).toFixed(2)} or more` : "any";

  const columns = matchingColumns();
  const size = `${counted(columns.length, "column")} in ${counted(countTables(columns), "table")}`;
  const caveat = view === "personal" ? ". A model chose most types, and it can miss some." : "";
  byId("count").textContent = (columns.length ? size : "Nothing matches") + caveat;
  const groups = view === "personal" ? byType(columns).filter(([type]) => isPersonal(type)) : [];
  byId("chips").replaceChildren(
    ...groups.map(([type, found]) => tag(type, `${type} · ${number(found.length)}`)),
  );
  showRows(VIEWS[view].rows(columns), PAGE_ROWS);
}

function showRows(rows, limit) {
  fill(byId("found"), VIEWS[view].fields, rows.slice(0, limit));
  byId("more").hidden = rows.length <= limit;
  byId("more").onclick = () => showRows(rows, 2 * limit);
}

function showDetail({ id, nRows, columns, relations }) {
  const rows = nRows === null ? "rows not counted" : counted(nRows, "row");
  byId("detail-name").textContent = id;
  byId("detail-size").textContent = `${counted(columns.length, "column")}, ${rows}`;
  fill(byId("detail-columns"), COLUMN_FIELDS, columns);
  const fields = [
    ["Subject", ([subject]) => nameOf(columns[subject])],
    ["Relation", ([, relation]) => relation],
    ["Object", ([, , object]) => nameOf(columns[object])],
  ];
  fill(byId("detail-relations"), fields, relations);
  byId("detail").showModal();
}

function start() {
  const columns = tables.flatMap((table) => table.columns);
  const nPersonal = countTables(columns.filter((column) => column.personal));
  byId("totals").textContent = [
    counted(tables.length, "table"),
    counted(columns.length, "column"),
    `${counted(nPersonal, "table")} with personal data`,
    ...(nErrors ? [`${counted(nErrors, "input")} could not be read`] : []),
  ].join(" · ");
  for (const [type, found] of grouped(columns, typesOrNone).sort(([a], [b]) => a.localeCompare(b))) {
    filters.elements.type.add(new Option(`${type} (${number(found.length)})`, type));
  }
  for (const button of document.querySelectorAll("nav button")) {
    button.onclick = () => show(button.dataset.view);
  }
  filters.oninput = () => show();
  filters.onsubmit = (event) => event.preventDefault();
  // A form fires this event before it clears its fields.
  filters.onreset = () => setTimeout(show);
  show();
}

start();
