// Lists. Only the rows on show are made into elements, but a download has them all.
// A field is a heading, a row's cell, what to sort it by, and perhaps a class.

const PAGE_ROWS = 100;

const tableNumbers = Map.groupBy(tables, (table) => table.id);

function tableAddress(table, column) {
  // Tables in record files can share an id.
  const copy = tableNumbers.get(table.id).indexOf(table) || null;
  return address({ view: "table", id: table.id.toWellFormed(), copy, column: column?.index });
}

const tableLink = (table) =>
  (table.isAbsent ? muted(`${table.name} (not scanned)`) : make("a", { href: tableAddress(table), title: table.id }, table.name));
const pathOf = ({ id, name }) => make("div.path", id.endsWith(`#${name}`) ? id.slice(0, -name.length - 1) : id);
const tableCell = (table) => make("div", tableLink(table), pathOf(table));
const keyMark = (column) => column.isKey && make("span.chip", { title: "Its database declares it the primary key" }, "key");
const columnLink = (column) => make("a.name", { href: tableAddress(column.table, column) }, column.name);
const spaced = (name) => name.replaceAll("_", " ");

function typeChip(name) {
  const { description, line } = types.get(name);
  const title = [description, line.length > 1 && `A kind of ${line[1]}.`].filter(Boolean).join(" ");
  return make("a.chip.type", { href: address({ view: "columns", type: name }), title }, name);
}

function typeCell({ types: own, guess }) {
  if (own.length) return make("div.chips", own.map(typeChip));
  return guess ? make("span.chip.guess", { title: "No type. This is the model's best guess." }, `${guess}?`) : muted("none");
}

const verdictChip = (verdict, text = VERDICTS.get(verdict)) => make(`span.chip.${verdict}`, text);

function privacyCell({ verdict, categories, reasons }) {
  if (verdict === "no") return muted("No");
  return make("div.chips", { title: reasons }, verdictChip(verdict), muted(categories.map(spaced).join(", ")));
}

function verdictCounts(columns) {
  const chips = ["yes", "possible", "unread"].map((verdict) => {
    const n = withVerdict(columns, verdict).length;
    return n && verdictChip(verdict, `${number(n)} ${VERDICTS.get(verdict).toLowerCase()}`);
  });
  return chips.some(Boolean) ? make("div.chips", chips) : muted("None found");
}

const confidenceText = ({ origin, confidence }) => origin || `${confidence}%`;
const concern = ({ verdict }) => ({ yes: 1e8, possible: 1e4, unread: 1, no: 0 })[verdict];
const totalConcern = (columns) => columns.reduce((sum, column) => sum + concern(column), 0);

const COLUMN_FIELDS = [
  ["Type", typeCell, ({ types }) => types[0] ?? "\uffff"],
  ["Confidence", (column) => (showsConfidence(column) ? confidenceText(column) : ""), (column) => column.confidence, "number"],
  ["Data type", (column) => make("div", muted(column.dataType), column.format && make("div.path", column.format)), (column) => column.dataType, "tight"],
];
const SAMPLE_FIELDS = hasSamples ? [["Samples", ({ samples }) => make("span.mono.muted", samples?.join(" · "))]] : [];

const COLUMNS = {
  name: "columns",
  fields: [
    ["Column", (column) => make("div.chips", columnLink(column), keyMark(column)), (column) => column.name],
    ["Table", (column) => tableCell(column.table), (column) => column.table.id],
    ...COLUMN_FIELDS,
    ["Personal data", privacyCell, (column) => -concern(column)],
    ...SAMPLE_FIELDS,
  ],
  record: (column) => ({
    table_id: column.table.id, position: column.index, header: column.header, type: column.types,
    best_guess: column.guess, confidence: showsConfidence(column) ? column.confidence / 100 : "",
    set: column.origin, data_type: column.dataType, format: column.format, privacy: column.verdict,
    categories: column.categories, reasons: column.reasons, comment: column.comment,
  }),
};

const ownTypes = (columns) => [...new Set(columns.flatMap((column) => column.types))];

const TABLES = {
  name: "tables",
  fields: [
    ["Table", ([table]) => tableCell(table), ([table]) => table.id],
    ["Rows", ([table]) => number(table.nRows), ([table]) => -(table.nRows ?? Infinity), "number"],
    ["Columns", ([table, found]) => (found.length < table.columns.length ? `${number(found.length)} of ` : "") + number(table.columns.length), ([, found]) => -found.length, "number"],
    ["Joins", ([table]) => number(table.joins.length), ([table]) => -table.joins.length, "number"],
    ["Personal data", ([table]) => verdictCounts(table.columns), ([table]) => -totalConcern(table.columns)],
    ["Types", ([, found]) => firstFew(make("div.chips"), ownTypes(found), 5, typeChip), null, "wide"],
  ],
  record: ([table, found]) => ({
    table_id: table.id, n_rows: table.nRows, n_columns: table.columns.length, n_joins: table.joins.length,
    personal: withVerdict(table.columns, "yes").map((column) => column.name),
    possibly_personal: withVerdict(table.columns, "possible").map((column) => column.name),
    not_checked: withVerdict(table.columns, "unread").map((column) => column.name),
    types: ownTypes(found), is_current: Boolean(table.isCurrent),
  }),
};

const TYPES = {
  name: "types",
  fields: [
    ["Type", ([name]) => typeChip(name), ([name]) => name, "tight"],
    ["Kind of", ([name]) => muted(types.get(name).parent), ([name]) => types.get(name).parent ?? "\uffff", "tight"],
    ["Meaning", ([name]) => types.get(name).description],
    ["Personal data", ([, found]) => verdictCounts(found), ([, found]) => -totalConcern(found)],
    ["Columns", ([, found]) => number(found.length), ([, found]) => -found.length, "number"],
    ["Tables", ([, found]) => number(countTables(found)), ([, found]) => -countTables(found), "number"],
  ],
  record: ([name, found]) => ({
    type: name, parent: types.get(name).parent, description: types.get(name).description,
    n_columns: found.length, n_tables: countTables(found),
  }),
};

const joinParts = Map.groupBy(joins, (join) => join.number);
const end = (column) => make("div",
  tableLink(column.table), muted(" · "), make("span.name", column.name), pathOf(column.table));

const JOINS = {
  name: "joins",
  fields: [
    ["Column", (join) => end(join.column), (join) => join.column.table.id],
    ["Refers to", (join) => end(join.key), (join) => join.key.table.id],
    ["Found", (join) => make("div.chips",
      make(join.origin ? "span.chip.type" : "span.chip.guess", join.origin || "inferred"),
      joinParts.get(join.number).length > 1 && muted(`part of a key of ${joinParts.get(join.number).length} columns`)), (join) => join.origin],
    ["Confidence", (join) => `${join.confidence}%`, (join) => join.confidence, "number"],
  ],
  record: ({ number, column, key, confidence, origin }) => ({
    join_number: number, from_table_id: column.table.id, from_header: column.name,
    to_table_id: key.table.id, to_header: key.name, found: origin || "inferred", confidence: confidence / 100,
  }),
};

const OUTCOME_CHIPS = { failed: "span.chip.yes", kept: "span.chip.possible" };

const GAPS = {
  name: "not-read",
  fields: [
    ["Source", ({ source, table }) => (table ? tableCell(table) : source), (gap) => gap.source],
    ["Outcome", ({ outcome }) => make(OUTCOME_CHIPS[outcome] ?? "span.chip", outcome), (gap) => gap.outcome, "tight"],
    ["Why", (gap) => gap.reason, (gap) => gap.reason],
  ],
  record: ({ source, outcome, reason }) => ({ source, outcome, reason }),
};

const collator = new Intl.Collator("en", { numeric: true });

/** `order` is a field's heading, after a minus sign for the reverse order. */
function sorted(rows, fields, order) {
  const by = fields.find(([heading]) => heading === order?.replace(/^-/, ""))?.[2];
  if (!by) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b || 0);
  // Values repeat, so it is quicker to sort those than the rows.
  return [...Map.groupBy(rows, by)].sort(([a], [b]) => sign * compare(a, b)).flatMap(([, same]) => same);
}

function heading([text, , by, className = ""], parameters) {
  if (!by || !parameters) return make("th", { className, scope: "col" }, text);
  const order = parameters.get("sort");
  const mark = order === text ? " ↓" : order === `-${text}` ? " ↑" : "";
  const href = changed(parameters, { sort: order === text ? `-${text}` : text });
  const link = make("a", { href, id: `sort-${text.replace(" ", "-")}`, title: "Sort by this" }, text + mark);
  return make("th", { className, scope: "col" }, link);
}

/** With `parameters`, the list can be sorted, and keeps its length in the history. */
function list({ name, fields, record }, title, unsorted, { parameters, least = 0, empty = "" } = {}) {
  const rows = sorted(unsorted, fields, parameters?.get("sort"));
  const save = make("button", "Download CSV");
  save.onclick = () => download(name, [Object.keys(record(rows[0])), ...rows.map((row) => Object.values(record(row)))]);
  const header = make("header", make("h2", { tabIndex: -1 }, title), rows.length > 0 && save);
  if (!rows.length) return make("section.card", header, make("p.empty", empty));

  const body = make("tbody");
  const more = make("button.rest");
  const extend = (count) => {
    for (const row of rows.slice(body.children.length, count)) {
      body.append(make("tr", fields.map(([label, cell, , className = ""]) => {
        const element = make("td", { className }, cell(row));
        element.dataset.label = label;
        return element;
      })));
    }
    more.hidden = count >= rows.length;
    more.textContent = `Show more (${number(rows.length - count)} left)`;
  };
  more.onclick = () => {
    const shown = body.children.length;
    extend(2 * shown);
    if (parameters) remember({ nRows: 2 * shown });
    Object.assign(body.children[shown], { tabIndex: -1 }).focus();
  };
  extend(Math.max(PAGE_ROWS, least, (parameters && history.state?.nRows) || 0));
  const head = make("thead", make("tr", fields.map((field) => heading(field, parameters))));
  return make(`section.card.${name}`, header, make("table.grid", head, body), more);
}
