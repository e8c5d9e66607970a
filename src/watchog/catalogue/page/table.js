// One table: its columns, its joins as a diagram, and the relations between its columns.

const N_NEIGHBOURS = 5;

function tableView(parameters) {
  const id = parameters.get("id");
  const copies = tableNumbers.get(id) ?? tables.filter((table) => table.id.toWellFormed() === id);
  const table = copies[Number(parameters.get("copy"))];
  if (!table) return [list(TABLES, "No such table", [], { empty: `This catalogue has no table ${id}.` })];

  const chosen = Number(parameters.get("column") ?? -1);
  const listed = list(tableColumns(table), "Columns", table.columns, { least: chosen + 1 });
  const row = listed.querySelector("tbody")?.children[chosen];
  if (row) Object.assign(row, { className: "chosen", tabIndex: -1 });
  return [
    summary(table),
    table.joins.length > 0 && diagram(table),
    listed,
    table.relations.length > 0 && list(tableRelations(table), "Relations between its columns", table.relations),
    table.joins.length > 0 && list(JOINS, "Joins", table.joins),
  ];
}

function summary(table) {
  const rows = table.nRows === null ? "rows not counted" : counted(table.nRows, "row");
  const size = [counted(table.columns.length, "column"), rows, counted(table.joins.length, "join")];
  return make("section.card.summary",
    make("h2", { tabIndex: -1 }, table.name),
    make("code.muted", table.id),
    make("div.chips", make("span", size.join(" · ")), totalConcern(table.columns) > 0 && verdictCounts(table.columns)),
    !table.isCurrent && make("p.warning", "The last scan did not read all of its source, so this may be out of date."),
    table.skipped.length > 0 && make("p.muted", `Left out: ${table.skipped.join("; ")}.`));
}

function tableColumns(table) {
  const keys = Map.groupBy(table.joins, (join) => join.column);
  const name = (column) => make("div",
    make("div.chips", make("b.name", column.name), keyMark(column)),
    (keys.get(column) ?? []).map(({ key }) => make("div.muted", "→ ", tableLink(key.table), ` · ${key.name}`)),
    column.comment && make("div.muted", column.comment));
  const privacy = (column) => make("div", privacyCell(column), column.reasons && make("div.muted", column.reasons));
  return { ...COLUMNS, fields: [["Column", name], ...COLUMN_FIELDS, ["Personal data", privacy, null, "wide"], ...SAMPLE_FIELDS] };
}

function tableRelations(table) {
  const name = (index) => table.columns[index]?.name ?? "(page)";
  const record = ([subject, relation, object, confidence, origin]) =>
    ({ subject: name(subject), relation, object: name(object), confidence: confidence / 100, set: origin });
  const fields = [
    ["Subject", ([subject]) => name(subject)],
    ["Relation", ([, relation]) => make("span.chip", relation)],
    ["Object", ([, , object]) => name(object)],
    ["Confidence", ([, , , confidence, origin]) => confidenceText({ confidence, origin }), null, "number"],
  ];
  return { name: "relations", fields, record };
}

/** The tables that refer to this one, this one, and those that it refers to. */
function diagram(table) {
  const pairs = (found) => found.map(({ column, key }) => make("span.pair", `${column.name} → ${key.name}`));
  const node = ([other, found]) => make(found.some((join) => join.origin) ? "div.branch" : "div.branch.inferred",
    make(other.isAbsent ? "div.node" : "a.node", other.isAbsent ? {} : { href: tableAddress(other), title: other.id },
      make("b", other.name), pairs(found), other.isAbsent && muted("not scanned")));
  const side = (name, otherOf) => {
    const found = [...Map.groupBy(table.joins.filter((join) => otherOf(join) !== table), otherOf)];
    return found.length ? firstFew(make(`div.side.${name}`), found, N_NEIGHBOURS, node) : make("div.none");
  };
  const own = table.joins.filter(({ column, key }) => column.table === key.table);
  const section = card("How it connects", make("div.diagram",
    side("from", (join) => join.column.table),
    make("div.centre", make("div.node", make("b", table.name), pairs(own))),
    side("to", (join) => join.key.table)));
  section.firstChild.append(make("div.keys", make("span.line", "declared"), make("span.line.inferred", "inferred")));
  return section;
}
