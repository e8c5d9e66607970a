import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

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


@pytest.fixture(scope="session")
def mariadb_url():
    """A private server that listens only on a socket in its own folder."""
    server = shutil.which("mariadbd") or shutil.which("/usr/sbin/mariadbd")
    if server is None:
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory(prefix="watchog-maria-", dir="/tmp") as folder:
        socket, user = Path(folder, "socket"), ["--user=root"] * (os.geteuid() == 0)
        settings = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M", *user]
        install = ["mariadb-install-db", *settings, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)
        command = [server, *settings, "--skip-networking", f"--socket={socket}"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                while not socket.exists():
                    assert process.poll() is None
                    time.sleep(0.05)
                yield f"mariadb://root@localhost/test?unix_socket={socket}"
            finally:
                process.kill()


def pytest_sessionfinish(session):
    """In CI, a skipped test anywhere in the suite fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter.stats.get("skipped"):
        reporter.write_line("\nCI may skip no test.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
