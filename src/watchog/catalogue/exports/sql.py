"""`COMMENT ON COLUMN` statements for PostgreSQL, which keep the comments that people wrote."""

from collections.abc import Iterator
from itertools import count
from typing import TextIO

from watchog.catalogue.entries import Catalogue, Entry
from watchog.catalogue.exports.common import Database, database_of, description_of

_START = """\
-- Column comments from a Watchog scan. Run them with: psql DATABASE --file THIS_FILE
-- Each ends with a line that starts with "Watchog: ". The text before that line is a person's.
-- A column is skipped, with a notice, if it is missing or that text has changed since the scan.
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
BEGIN;

CREATE OR REPLACE FUNCTION pg_temp.is_as_scanned(tbl text, col text, written text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM pg_attribute WHERE attrelid = to_regclass(tbl) AND attname = col AND attnum > 0
    AND regexp_replace(coalesce(col_description(attrelid, attnum), ''), '(^|\\n)Watchog: [^\\n]*', '', 'g') = written;
  IF NOT FOUND THEN RAISE NOTICE 'Skipped %.%', tbl, quote_ident(col); END IF;
  RETURN FOUND;
END $$;
"""  # noqa: E501


def write_sql(catalogue: Catalogue, file: TextIO) -> None:
    """For the tables from PostgreSQL or, where there are none, for tables of the same names."""
    databases = set(filter(_is_postgresql, map(database_of, catalogue.tables())))
    file.write(_START)
    for entry in catalogue.tables():
        database = database_of(entry)
        if databases and database not in databases:
            continue
        if body := "".join(_statements(entry, catalogue, has_schema=bool(databases))):
            if database and database.name and len(databases) > 1:
                guard = f"IF current_database() <> {_text(database.name)} THEN RETURN; END IF;"
                body = f"  {guard}\n{body}"
            tag = next(x for n in count() if (x := f"$watchog{n or ''}$") not in body)
            file.write(f"\nDO {tag} BEGIN\n{body}END {tag};\n")
    file.write("\nCOMMIT;\n")


def _statements(entry: Entry, catalogue: Catalogue, has_schema: bool) -> Iterator[str]:
    table = ".".join(map(_name, [entry.schema or ""] * has_schema + [entry.short_name]))
    for position, column in enumerate(entry.columns):
        if header := column["header"]:
            written = entry.comment(position)
            own = " ".join(description_of(column, catalogue).split())
            comment = "\n".join(filter(None, [written, own and f"Watchog: {own}"]))
            arguments = ", ".join(map(_text, (table, header, written)))
            yield (
                f"  IF pg_temp.is_as_scanned({arguments}) THEN\n"
                f"    COMMENT ON COLUMN {table}.{_name(header)} IS {_text(comment)};\n"
                "  END IF;\n"
            )


def _is_postgresql(database: Database | None) -> bool:
    return database is not None and database.kind.startswith("postgres")


def _name(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", " ") + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", " ") + "'"
