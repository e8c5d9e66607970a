import os

import pytest

from benchmarks.reading_postgres import find_programs, private_server
from watchog.io import ReadOptions, read_tables


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read its one table."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        [table] = read_tables(path, ReadOptions(**options))
        return table

    return read


@pytest.fixture(scope="session")
def postgres_url():
    programs = find_programs()
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    with private_server(programs) as url:
        yield url


def pytest_sessionfinish(session):
    """In CI, a skipped test anywhere in the suite fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter.stats.get("skipped"):
        reporter.write_line("\nCI may skip no test.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
