"""A private S3 server, and a relay that counts and delays its answers, for tests and benchmarks."""

import asyncio
import json
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

HOST = "127.0.0.1"
BUCKET = "lake"
SECRET = "dummy-secret-4f9c"
LATENCY = 0.03
"""What a request to a store in the same region takes, in seconds."""
_SERVICES = ("master", "volume", "filer", "s3")


def s3_environment(port: int) -> dict[str, str]:
    """What points a client at this port, and at nothing else."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": "/nonexistent",
        "AWS_SHARED_CREDENTIALS_FILE": "/nonexistent",
        "AWS_MAX_ATTEMPTS": "1",
    }


def s3_client(port: int):
    return boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=f"http://{HOST}:{port}",
        aws_access_key_id="dummy",
        aws_secret_access_key=SECRET,
        config=Config(retries={"total_max_attempts": 6}),
    )


def has_seaweedfs() -> bool:
    return shutil.which("weed") is not None


@contextmanager
def seaweedfs() -> Iterator[int]:
    """Start SeaweedFS on loopback with one empty bucket, and yield its S3 port."""
    names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in names]
        ports = {name: each.getsockname()[1] for name, each in zip(names, sockets, strict=True)}
    with tempfile.TemporaryDirectory(prefix="watchog-s3-") as folder:
        keys = [{"accessKey": "dummy", "secretKey": SECRET}]
        identity = {"name": "dummy", "credentials": keys, "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [
            *("weed", f"-logdir={folder}", "server", "-s3", f"-dir={folder}", f"-ip={HOST}"),
            "-master.telemetry=false",
            *("-s3.config=s3.json", "-s3.port.iceberg=0", "-master.volumeSizeLimitMB=1000"),
            *(f"-{service}.localSocket={folder}/{service}.sock" for service in ("filer", "s3")),
            *(
                "-volume.max=30",
                "-master.peers=none",
                *(f"-{name}={port}" for name, port in ports.items()),
            ),
        ]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
            try:
                _wait_for_bucket(ports["s3.port"])
                yield ports["s3.port"]
            finally:
                server.kill()


def _wait_for_bucket(port: int) -> None:
    client, deadline = s3_client(port), time.monotonic() + 90
    while time.monotonic() < deadline:
        with suppress(BotoCoreError, ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=BUCKET)
            # The first write makes the bucket's volumes, and others at that moment would time out.
            client.put_object(Bucket=BUCKET, Key="first", Body=bytes(1 << 20))
            client.delete_object(Bucket=BUCKET, Key="first")
            return
        time.sleep(0.2)
    raise TimeoutError("SeaweedFS did not start.")


class Relay:
    """Passes connections on to a local port or socket. Each request arrives `latency` late."""

    def __init__(self, target: int | str, latency: float = 0) -> None:
        self._target, self._latency = target, latency
        self.n_bytes = 0
        """How much the server has sent."""
        self.n_requests = 0
        listener = socket.create_server((HOST, 0), backlog=256)
        # As real servers do. Otherwise an answer in two pieces waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        threading.Thread(target=asyncio.run, args=[self._serve(listener)], daemon=True).start()

    async def _serve(self, listener: socket.socket) -> None:
        await (await asyncio.start_server(self._connect, sock=listener)).serve_forever()

    async def _connect(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        if isinstance(self._target, str):
            answers, server = await asyncio.open_unix_connection(self._target)
        else:
            answers, server = await asyncio.open_connection(HOST, self._target)
        await asyncio.gather(self._copy(requests, server, True), self._copy(answers, client, False))

    async def _copy(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, is_request: bool
    ) -> None:
        with suppress(ConnectionError):
            while chunk := await reader.read(1 << 20):
                if is_request:
                    self.n_requests += 1
                    await asyncio.sleep(self._latency)
                else:
                    self.n_bytes += len(chunk)
                writer.write(chunk)
                await writer.drain()
        writer.close()
