"""The Ray engine, on a real Ray."""

import ipaddress
from contextlib import suppress

import psutil

from watchog.engines.ray_data import private_ray
from watchog.scan import scan


def listening_addresses(process):
    addresses = []
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            sockets = [x for x in each.net_connections() if x.status == psutil.CONN_LISTEN]
            addresses += [ipaddress.ip_address(x.laddr.ip.removeprefix("::ffff:")) for x in sockets]
    return addresses


def test_a_private_ray_stays_on_loopback_and_survives_a_killed_worker(lake):
    lake.fill(150)
    lake.add("bad.csv", bytes(range(256)))
    pipe = lake.add_pipe()
    with lake.scanning(lake.path, pipe, "--engine", "ray", "--workers", "1") as process:
        with lake.reader_of(pipe):
            addresses = listening_addresses(process)
            commands = [" ".join(child.cmdline()) for child in process.children()]
            workers = lake.workers(process)
            lake.kill_and_wait([*(worker.parent() for worker in workers), *workers])
        with lake.reader_of(pipe) as file:
            file.write(lake.people)
        assert process.wait(240) == 1
    assert addresses
    assert all(address.is_loopback for address in addresses)
    # This is the process that reports usage, and that asks for cloud metadata.
    assert not any("dashboard/dashboard.py" in command for command in commands)

    on_ray = lake.lines(), lake.errors()
    pipe.unlink()
    pipe.write_text(lake.people)
    lake.out = lake.out.with_name("local")
    assert scan([lake.path, pipe], lake.out).tables == 151
    assert (lake.lines(), lake.errors()) == on_ray


def test_a_cluster_is_joined_by_its_address_and_left_running(lake, monkeypatch):
    monkeypatch.chdir(lake.path)
    lake.add("people.csv")
    with private_ray(1):
        import ray

        assert not any("dashboard.py" in " ".join(x.cmdline()) for x in psutil.Process().children())
        address = ray.get_runtime_context().gcs_address
        with lake.scanning("people.csv", "--engine", "ray", "--address", address) as process:
            assert process.wait(240) == 0, process.stderr.read()
        assert [node["Alive"] for node in ray.nodes()] == [True]
    assert lake.ids() == ["people.csv"]
