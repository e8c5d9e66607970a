// The first view: what was scanned, what is personal, and what needs a look.

const DOUBTFUL_JOIN = 79;
const N_LEADING = 8;

function overview() {
  const personal = withVerdict(columns, "yes");
  const nTyped = columns.filter((column) => column.types.length).length;
  const nDeclared = joins.filter((join) => join.origin === "declared").length;
  const tile = (parameters, value, name, note) =>
    make("a.card.tile", { href: address(parameters) }, muted(name), make("b", number(value)), muted(note));
  return [
    scanned(),
    make("div.tiles",
      tile({ view: "tables" }, tables.length, "Tables", `from ${counted(facts.sources.length, "source")}`),
      tile({ view: "columns" }, columns.length, "Columns", `${number(nTyped)} with a type`),
      tile({ view: "columns", verdict: "yes" }, personal.length, "Personal columns", `in ${counted(countTables(personal), "table")}`),
      tile({ view: "joins" }, joins.length, "Joins", `${number(nDeclared)} declared, ${number(joins.length - nDeclared)} inferred`)),
    make("div.halves", needsALook(), byCategory(), mostPersonal(), commonestTypes()),
  ];
}

function scanned() {
  const when = new Date(facts.updated).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });
  const nRead = new Set(tables.filter((table) => table.isCurrent).map((table) => table.source)).size;
  const parts = [
    ["read", nRead, "read"],
    ...[["yes", "failed"], ["possible", "kept"], ["unread", "passed over"]]
      .map(([name, outcome]) => [name, gaps.filter((gap) => gap.outcome === outcome).length, outcome]),
  ].filter(([name, n]) => n || name === "read");
  const total = parts.reduce((sum, [, n]) => sum + n, 0);
  const key = ([name, n, outcome]) => make(`a.key.${name}`,
    { href: address(name === "read" ? { view: "tables" } : { view: "gaps", outcome }) }, `${number(n)} ${outcome}`);
  return make("section.card.scanned",
    make("div",
      make("h2", { tabIndex: -1 }, "What was scanned"),
      firstFew(make("div.chips"), facts.sources, 4, (source) => make("code", { tabIndex: -1 }, source)),
      muted(`Last changed by the scan of ${when}`)),
    make("div",
      make("h2", `${number(nRead)} of ${counted(total, "input")} read`),
      meter(...parts.map(([name, n]) => [name, n / total])),
      make("div.keys", parts.map(key))));
}

function needsALook() {
  const gap = (outcome) => [gaps.filter((each) => each.outcome === outcome).length, { view: "gaps", outcome }];
  const some = (filter) => [matching(new URLSearchParams(filter)).length, { view: "columns", ...filter }];
  const doubtful = joins.filter((join) => join.confidence <= DOUBTFUL_JOIN).length;
  const items = [
    ["yes", "Inputs that failed", "Nothing is known of what they hold.", ...gap("failed")],
    ["possible", "Inputs that were out of reach", "Their results are from an earlier scan.", ...gap("kept")],
    ["possible", "Columns that may be personal", "A person should decide.", ...some({ verdict: "possible" })],
    ["unread", "Columns that were not checked", "They had no value to read.", ...some({ verdict: "unread" })],
    ["unread", "Columns with no type", "Each is listed with the model's best guess.", ...some({ type: NO_TYPE })],
    ["unread", "Joins in doubt", `They are inferred with a confidence below ${DOUBTFUL_JOIN + 1}%.`, doubtful, { view: "joins", max: DOUBTFUL_JOIN }],
    ["unread", "Inputs that were passed over", "They hold no table, or have no reader.", ...gap("passed over")],
  ].filter(([, , , n]) => n);
  const row = ([name, title, why, n, parameters]) =>
    make("a.row.task", { href: address(parameters) }, make("div", make("b", title), make("div.muted", why)), verdictChip(name, number(n)));
  return card("Needs a look", items.length ? make("div.rows", items.map(row)) : make("p.empty", "Nothing."));
}

/** Rows of a name, a bar and a count. Each item is a name, an address, and the parts of its bar. */
function bars(items, empty) {
  const total = ([, , parts]) => parts.reduce((sum, [, n]) => sum + n, 0);
  const longest = Math.max(...items.map(total));
  const row = (item) => make("a.row.bars", { href: item[1], title: item[2].map(([, n, text]) => `${number(n)} ${text}`).join(", ") },
    make("span.label", item[0]), meter(...item[2].map(([name, n]) => [name, n / longest])), make("span.count", number(total(item))));
  return items.length ? make("div.rows", items.map(row)) : make("p.empty", empty);
}

const flagged = () => columns.filter(({ verdict }) => verdict === "yes" || verdict === "possible");
const flaggedParts = (found) =>
  ["yes", "possible"].map((verdict) => [verdict, withVerdict(found, verdict).length, VERDICTS.get(verdict).toLowerCase()]);
const NONE_FLAGGED = "None was found in the rows that were read.";

function byCategory() {
  const items = grouped(flagged(), (column) => column.categories).map(([category, found]) =>
    [spaced(category), address({ view: "columns", category }), flaggedParts(found)]);
  const section = card("Personal data by category", bars(items, NONE_FLAGGED));
  section.firstChild.append(make("div.keys", make("span.key.yes", "personal"), make("span.key.possible", "possibly")));
  return section;
}

function mostPersonal() {
  const items = grouped(flagged(), (column) => [column.table]).slice(0, N_LEADING)
    .map(([table, found]) => [make("span", { title: table.id }, table.name), tableAddress(table), flaggedParts(found)]);
  return card("Tables with the most personal data", bars(items, NONE_FLAGGED));
}

function commonestTypes() {
  const items = grouped(columns.filter((column) => column.types.length), lineOf).slice(0, N_LEADING)
    .map(([type, found]) => [type, address({ view: "columns", type }), [["read", found.length, "columns"]]]);
  return card("Commonest types", bars(items, "No column has a type."));
}
