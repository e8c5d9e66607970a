"""Give exports with awkward names to dbt and DataHub, each in an environment of its own.

    python -m benchmarks.exports --dbt ENV/bin/dbt --datahub ENV/bin/datahub

dbt needs dbt-duckdb, and before 1.12 Python 3.13. Both are run on local files only, with their
usage reports off.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import cyclopts
import duckdb

import watchog

AWKWARD = '{{ 7 * 7 }} it\'s {% if %}, (a) "name" $$ $watchog$ \\ é'
COMMENT = "Written by {{ a person }}: it's \\ $watchog$\n{# on two lines"
QUIET = {"DO_NOT_TRACK": "1", "DATAHUB_TELEMETRY_ENABLED": "false"}


def awkward_schema() -> str:
    """SQL for PostgreSQL or DuckDB."""
    name, comment = AWKWARD.replace('"', '""'), COMMENT.replace("'", "''")
    return f"""
        CREATE TABLE "Shop Customers" ("Customer No" int PRIMARY KEY, email text, "{name}" text);
        CREATE TABLE orders (id int, "Buyer" int REFERENCES "Shop Customers" ("Customer No"));
        CREATE TABLE "{name}" (email text, "=1+1" text);
        INSERT INTO "Shop Customers" VALUES (1, 'ann.lee@example.org', 'a'),
            (2, 'bo.chan@example.com', 'b'), (3, 'cy.dahl@example.net', 'c');
        INSERT INTO "{name}" SELECT email, 'x' FROM "Shop Customers";
        INSERT INTO orders VALUES (1, 2), (2, 2), (3, 1);
        COMMENT ON COLUMN "Shop Customers".email IS '{comment}';
    """


def check(*, dbt: Path, datahub: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with duckdb.connect(folder / "shop.duckdb") as database:
            database.execute(awkward_schema())
        watchog.scan(folder / "shop.duckdb", folder / "catalogue", workers=1)
        _check_datahub(datahub.absolute(), folder)
        _check_dbt(dbt.absolute(), folder)


def _check_dbt(program: Path, folder: Path) -> None:
    watchog.export(folder / "catalogue", to="dbt", out=folder / "models/sources.yml")
    profile = {"target": "own", "outputs": {"own": {"type": "duckdb", "path": "shop.duckdb"}}}
    (folder / "profiles.yml").write_text(json.dumps({"shop": profile}))
    (folder / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    options = "--warn-error", "--no-send-anonymous-usage-stats", "--profiles-dir=."
    subprocess.run([program, "test", *options], cwd=folder, env=os.environ | QUIET, check=True)
    manifest = json.loads((folder / "target/manifest.json").read_bytes())
    sources = {source["identifier"]: source for source in manifest["sources"].values()}
    columns = sources["Shop Customers"]["columns"]
    assert AWKWARD in sources and AWKWARD in columns
    assert columns["email"]["description"] == COMMENT
    assert "personal" in columns["email"]["config"]["tags"]
    assert len(manifest["nodes"]) >= 1
    print(f"dbt {manifest['metadata']['dbt_version']} reads the sources, and their tests pass.")


def _check_datahub(program: Path, folder: Path) -> None:
    path = watchog.export(folder / "catalogue", to="datahub", out=folder)
    command = [program, "check", "metadata-file", "--rewrite", path]
    subprocess.run(command, env=os.environ | QUIET, check=True)
    proposals = json.loads(path.read_bytes())
    schemas = [x["aspect"]["json"] for x in proposals if x["aspectName"] == "schemaMetadata"]
    assert len(schemas) == 3 and any(schema["foreignKeys"] for schema in schemas)
    assert AWKWARD in [field["fieldPath"] for schema in schemas for field in schema["fields"]]
    print(f"DataHub reads all {len(proposals)} proposals.")


if __name__ == "__main__":
    cyclopts.run(check)
