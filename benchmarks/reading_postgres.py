"""A private PostgreSQL server, for tests and benchmarks."""

import glob
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cret-Passw0rd"


def find_programs() -> Path | None:
    """The folder of `initdb`. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="")
    return Path(found).resolve().parent if found else None


@contextmanager
def private_server(programs: Path) -> Iterator[str]:
    """Start a server that listens only on a socket in its own folder, and yield its URL."""
    with tempfile.TemporaryDirectory(prefix="watchog-pg-", dir="/tmp") as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)

        def run(program: str, *arguments: str) -> None:
            command = [programs / program, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        login = "--username=reader", "--pwfile=password", "--auth=scram-sha-256"
        run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        settings = f"-c listen_addresses='' -c unix_socket_directories={folder} -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "--options", settings)
        try:
            yield f"postgresql+psycopg://reader:{PASSWORD}@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
