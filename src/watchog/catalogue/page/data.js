// The scan's results, and searching them. Every search is one pass over all columns.

const NO_TYPE = "(none)";
const VERDICTS = new Map([
  ["yes", "Personal"],
  ["possible", "Possibly personal"],
  ["no", "Not personal"],
  ["unread", "Not checked"],
]);

/** As searches compare text: without case, accents, or the marks between words. */
const fold = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ß", "ss")
    .replace(/[øłđı]/g, (letter) => ({ ø: "o", ł: "l", đ: "d", ı: "i" })[letter])
    .replace(/[\s_-]+/g, " ");
const wordsOf = (text) => fold(text).split(" ").filter(Boolean);

const { facts, types, tables, columns, joins } = load();
const hasSamples = columns.some((column) => column.samples);

function load() {
  const lines = byId("data").textContent.trimEnd().split("\n");
  const facts = JSON.parse(lines.pop());
  const tables = lines.map(unpackTable);
  const columns = tables.flatMap((table) => table.columns);
  const joins = facts.joins.map(([number, from, position, to, toPosition, confidence, origin]) => {
    const column = tables[from - 1].columns[position];
    // A declared key may be in a table that was not scanned, of which only names are known.
    const key = typeof to === "number"
      ? tables[to - 1].columns[toPosition]
      : { name: toPosition, table: { id: to, name: to.split("#").at(-1), isAbsent: true } };
    const join = { number, column, key, confidence, origin };
    for (const table of new Set([column.table, key.table])) table.joins?.push(join);
    return join;
  });
  return { facts, types: unpackTypes(facts.types, columns), tables, columns, joins };
}

function unpackTable(line, index) {
  const [id, name, source, nRows, isCurrent, skipped, key, packed, relations, samples] = JSON.parse(line);
  const table = { index, id, name, source, nRows, isCurrent, skipped, relations, joins: [] };
  table.columns = packed.map((fields, index) => {
    const [header, types, guess, confidence, origin, dataType, format, verdict, categories, reasons, comment] = fields;
    return {
      table, index, header, types, guess, confidence, origin, dataType, format, verdict, categories,
      reasons, comment, name: header || `#${index}`, isKey: key.includes(index), samples: samples[index],
    };
  });
  return table;
}

function unpackTypes(packed, columns) {
  const types = new Map();
  const add = ([name, description = "", parent = null, synonyms = ""]) =>
    types.has(name) || types.set(name, { name, description, parent, synonyms });
  packed.forEach(add);
  for (const column of columns) column.types.forEach((name) => add([name]));
  add([NO_TYPE, "The model was not sure of any type."]);
  for (const type of types.values()) {
    type.line = [type.name];
    for (let up = types.get(type.parent); up && !type.line.includes(up.name); up = types.get(up.parent)) {
      type.line.push(up.name);
    }
  }
  return types;
}

/** A column's types, with their ancestors. */
function lineOf({ types: own }) {
  if (own.length < 2) return types.get(own[0] ?? NO_TYPE).line;
  return [...new Set(own.flatMap((name) => types.get(name).line))];
}

/** How well a word describes each type: 3 by a name or a synonym, 1 by its description. */
function typeScores(word) {
  const starts = (text) => ` ${fold(text).replace(/[^\p{L}\p{N}]/gu, " ")}`.includes(` ${word}`);
  const isNamed = (name) => starts(`${name} ${types.get(name).synonyms}`);
  return new Map([...types.values()].filter(({ name }) => name !== NO_TYPE).map(({ name, line, description }) =>
    [name, line.some(isNamed) ? 3 : Number(word.length > 2 && starts(description))]));
}

/** A function that scores a column by how well it fits every word, or with 0. */
function scorer(query) {
  const words = wordsOf(query).map((word) => [word, typeScores(word)]);
  return (column) => {
    let total = 1;
    for (const [word, byType] of words) {
      column.folded ??= fold(column.header);
      let score = column.folded.includes(word) ? 3 + (column.folded === word) : 0;
      for (const name of column.types) score += byType.get(name);
      if (!score && foldedId(column.table).includes(word)) score = 2;
      if (!score && column.categories.some((name) => name.startsWith(word))) score = 1;
      if (!score && column.comment && fold(column.comment).includes(word)) score = 1;
      if (!score) return 0;
      total += score;
    }
    return total;
  };
}

const foldedId = (table) => (table.folded ??= fold(table.id));
const showsConfidence = ({ types, guess, origin }) => types.length || guess || origin;

/** The columns that the parameters choose, with the best fits to a search first. */
function matching(parameters) {
  const [type, verdict, category] = ["type", "verdict", "category"].map((name) => parameters.getAll(name));
  const place = fold(parameters.get("table") ?? "").trim();
  const [least, most] = [Number(parameters.get("min") ?? 0), Number(parameters.get("max") ?? 100)];
  const isBounded = least > 0 || most < 100;
  const found = columns.filter((column) =>
    (!verdict.length || verdict.includes(column.verdict))
    && (!category.length || column.categories.some((name) => category.includes(name)))
    && (!type.length || lineOf(column).some((name) => type.includes(name)))
    && (!isBounded || (showsConfidence(column) && least <= column.confidence && column.confidence <= most))
    && (!place || foldedId(column.table).includes(place)));
  if (!parameters.get("q")) return found;
  const byScore = Map.groupBy(found, scorer(parameters.get("q")));
  return [...byScore].filter(([score]) => score).sort(([a], [b]) => b - a).flatMap(([, each]) => each);
}

/** [key, columns] pairs, the largest first. A column can have several keys. */
function grouped(columns, keysOf) {
  const groups = new Map();
  for (const column of columns) {
    for (const key of keysOf(column)) groups.get(key)?.push(column) ?? groups.set(key, [column]);
  }
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

const withVerdict = (columns, verdict) => columns.filter((column) => column.verdict === verdict);
const countTables = (columns) => new Set(columns.map((column) => column.table)).size;

/** Each input that was not read, or not all of it. */
const gaps = [
  ...facts.failed.map(([source, reason]) => ({ source, outcome: "failed", reason })),
  ...[...new Set(tables.filter((table) => !table.isCurrent).map((table) => table.source))
    .difference(new Set(facts.failed.map(([source]) => source)))]
    .map((source) => ({ source, outcome: "kept", reason: "The last scan did not reach it, so its results are from an earlier one." })),
  ...tables.filter((table) => table.skipped.length)
    .map((table) => ({ source: table.id, table, outcome: "read in part", reason: `Left out: ${table.skipped.join("; ")}.` })),
  ...facts.unread.map(([source, reason]) => ({ source, outcome: "passed over", reason: `${reason[0].toUpperCase()}${reason.slice(1)}.` })),
];
