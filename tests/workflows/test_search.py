import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import lutsmith
from lutsmith.workflows import search_ray

pytest.importorskip("optuna")
ray = pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")  # Ray brings it.


@pytest.fixture
def table(tmp_path):
    x = np.random.default_rng(0).integers(0, 16, (600, 4))
    np.savez(tmp_path / "data.npz", x=x, y=x[:, 0] + x[:, 1] > x[:, 2] + x[:, 3])
    return tmp_path / "data.npz"


def run(arguments, watch):
    """Run `lutsmith search` as a program of its own, and call `watch` with it while it works."""
    command = [sys.executable, "-m", "lutsmith", "search", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            deadline = time.monotonic() + 400
            while process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(psutil.Error):
                    watch(psutil.Process(process.pid))
                time.sleep(0.2)
            assert process.poll() == 0
        finally:
            process.terminate()
        return json.loads(process.stdout.read())


def test_a_search_on_its_own_ray_and_then_on_a_cluster_that_loses_a_worker(cli, refused, table, tmp_path):
    arguments = [table, "-o", tmp_path / "front", "--max-luts", 150, "--device", "xc7", "--workers", 1]
    addresses, started = set(), set()

    def note_sockets(driver):
        started.update(driver.children(recursive=True))
        for process in (driver, *driver.children(recursive=True)):
            addresses.update(end.ip for item in process.net_connections() for end in (item.laddr, item.raddr) if end)

    first = run([*arguments, "--trials", 2], note_sockets)
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert all(process.status() == "zombie" for process in psutil.wait_procs(started, timeout=10)[1])
    before = (tmp_path / "front/trial-000.safetensors").stat().st_mtime_ns

    from ray.cluster_utils import Cluster

    with search_ray.sealed():
        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
        try:
            node, killed = cluster.add_node(num_cpus=1), []
            raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)

            def kill_a_worker(_):
                for worker in raylet.children():
                    if not killed and ".train" in "".join(worker.cmdline()[:1]):
                        worker.kill()
                        killed.append(worker)

            result = run([*arguments, "--trials", 4, "--address", cluster.address], kill_a_worker)
        finally:
            cluster.shutdown()
    assert killed
    assert (first["resumed"], result["resumed"], result["trials"], result["failed"]) == (0, 2, 4, 0)
    assert (tmp_path / "front/trial-000.safetensors").stat().st_mtime_ns == before

    front = result["front"]
    assert len(front) > 1 and front[-1]["luts"] <= 150 and front[-1]["test_accuracy"] > 0.8
    assert all(a["luts"] < b["luts"] and a["accuracy"] < b["accuracy"] for a, b in itertools.pairwise(front))
    assert lutsmith.report(front[-1]["model"], device="xc7").luts == front[-1]["luts"]
    assert (tmp_path / "front/front.png").read_bytes().startswith(b"\x89PNG")
    assert cli("search", *arguments, "--trials", 4, "--json").json["front"] == front
    assert "other data or options" in refused("search", *arguments, "--seed", 1)


def test_rays_api_server_is_never_started():
    from ray._private.node import Node

    real = Node.start_api_server
    with search_ray.sealed():
        assert Node.start_api_server is not real
        assert (ray.util.get_node_ip_address(), os.environ["RAY_USAGE_STATS_ENABLED"]) == ("127.0.0.1", "0")


def test_bad_options_are_refused_before_ray_starts(refused, table, tmp_path):
    command = ["search", table, "-o", tmp_path / "front"]
    assert "--trials" in refused(*command, "--trials", 0)
    assert "unknown device" in refused(*command, "--device", "xc9")
    assert "max_luts" in refused(*command, "--max-luts", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "no Ray head" in refused(*command, "--address", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert not (tmp_path / "front").exists()
