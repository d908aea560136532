"""A real dask scheduler and two worker processes, all on loopback."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.textures import GMMTEX, PAPER_CONFIG, mislabel, write_textures

distributed = pytest.importorskip("distributed")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def cluster(tmp_path):
    def dask(*arguments):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", str(file)]
        return subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    file = elsewhere / "scheduler.json"
    processes = [dask("scheduler", "--port", "0")]
    try:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        processes += [dask("worker", "--nthreads", "1", "--no-nanny", "--name", f"w{n}") for n in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_equal_the_local_ones_also_when_a_worker_is_killed(cli, cluster, tmp_path):
    address, client, workers = cluster
    mislabel(write_textures(tmp_path / "textures", per_class=30))
    Path("paper.yaml").write_text(PAPER_CONFIG)
    commands = {"paper": ["run", "paper.yaml"], "default": ["evaluate", "textures", "--repeats", "1"]}
    for name, command in commands.items():
        cli(*command, "--no-cache", "--out", name)

    def tasks_done():
        return client.run(lambda dask_worker: dask_worker.state.executed_count).values()

    def is_busy_midway(dask_scheduler):
        return any(worker.name == "w0" and worker.processing for worker in dask_scheduler.workers.values())

    cli(*commands["default"], "--no-cache", "--out", "default-remote", "--scheduler", address)
    assert min(tasks_done()) > 0
    before = sum(tasks_done())
    run = subprocess.Popen([*GMMTEX, *commands["paper"], "--out", "paper-remote", "--scheduler", address])
    try:
        wait_until(lambda: sum(tasks_done()) > before + 3 and client.run_on_scheduler(is_busy_midway))
        workers[0].kill()
        assert run.poll() is None
        assert run.wait(120) == 0
    finally:
        run.kill()
    for name in commands:
        assert (
            Path(f"{name}-remote/predictions.csv").read_text() == Path(f"{name}/predictions.csv").read_text()
        )


def test_an_unreachable_scheduler_is_a_clear_error(cli, paper_config):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert (
            f"No dask scheduler answers at {address}"
            in cli("run", paper_config, "--scheduler", address, status=1).err
        )
