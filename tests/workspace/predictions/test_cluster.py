"""A real Dask cluster on loopback: a scheduler and two workers, each a process of its own."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

from epith_core.cli import epith
from epith_core.errors import InputError
from epith_core.paths import APP_ROOT
from epith_core.workspace.exporting.manifest import MANIFEST_NAME, read_manifest
from epith_core.workspace.home import Workspace
from epith_core.workspace.predictions.cluster import EARLIER_RUN
from tests.samples import add_picture, tissue, write_png
from tests.store.contents import all_files, all_rows
from tests.waiting import wait_for

distributed = pytest.importorskip("distributed")

DASK = "from tests.ui.server.offline import stay_on_loopback as stay; stay(); from dask.__main__ import main; main()"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    found = folder / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", found]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(APP_ROOT)}
    roles = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "2"]] * 2]
    processes = [
        subprocess.Popen([sys.executable, "-c", DASK, *role, *shared], cwd=folder, env=environment) for role in roles
    ]
    try:
        with distributed.Client(scheduler_file=found, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(client=client, address=json.loads(found.read_text())["address"])
    finally:
        for process in processes:
            process.kill()
            process.wait()


def run(*arguments, **options):
    return CliRunner().invoke(epith, [str(argument) for argument in arguments], **options)


def test_segmenting_gives_a_local_runs_masks_and_a_rerun_does_only_what_changed(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [write_png(tmp_path / f"{seed}.png", tissue(seed=seed)[0]).name for seed in range(4)]
    (tmp_path / "broken.png").write_bytes(b"not a picture")

    def on_cluster(*options):
        result = run("segment", *names, "broken.png", "--out", "spread", "--scheduler", cluster.address, *options)
        assert result.exit_code == 1
        assert result.stderr.count("Error:") == 1
        assert "broken.png" in result.stderr
        return {name for name in names if f"{name[0]}_mask.png ({EARLIER_RUN}" in result.stdout}

    assert on_cluster() == set()
    assert run("segment", *names, "--out", "local").exit_code == 0
    assert set(read_manifest(tmp_path / "local")) == set(read_manifest(tmp_path / "spread"))
    (tmp_path / "local" / MANIFEST_NAME).unlink()
    local = all_files(tmp_path / "local")
    assert len(set(local.values())) == 4
    assert local.items() < all_files(tmp_path / "spread").items()

    written = (tmp_path / "spread" / "3_mask.png").stat().st_mtime_ns
    (tmp_path / "spread" / "0_mask.png").unlink()
    write_png(tmp_path / "1.png", tissue(seed=9)[0])
    assert on_cluster() == {"2.png", "3.png"}
    assert (tmp_path / "spread" / "3_mask.png").stat().st_mtime_ns == written
    assert on_cluster("--mpp", "0.5") == set()


def test_predicting_gives_a_local_runs_results_though_a_busy_worker_is_killed(cluster, workspace, tmp_path):
    with closing(Workspace.open(tmp_path / "local")) as local:
        for seed in range(8):
            for each in (workspace, local):
                add_picture(each, width=640, height=480, seed=seed, with_truth=True)
        assert run("predict", env={"EPITH_HOME": str(local.home)}).exit_code == 0
        process_ids = cluster.client.run(os.getpid)
        with ThreadPoolExecutor(1) as pool:
            command = pool.submit(run, "predict", "--scheduler", cluster.address)
            busy = wait_for(lambda: [worker for worker, tasks in cluster.client.processing().items() if tasks])
            psutil.Process(process_ids[busy[0]]).kill()
            assert "Predicted 8 of 8" in command.result().output
        assert len(cluster.client.nthreads()) == 1
        assert results(workspace) == results(local)
    assert "Predicted 0 of 0" in run("predict", "--scheduler", cluster.address).output


def results(workspace):
    """Rows get their ids in the order of finishing, so those are left out."""
    rows = all_rows(workspace.database)
    image_of_raster = {raster_id: image_id for raster_id, image_id, *_ in rows["rasters"]}
    chunks = sorted((image_of_raster[raster_id], *chunk) for raster_id, *chunk in rows["chunks"])
    return chunks, sorted(score[1:6] for score in rows["scores"])


def test_a_scheduler_address_that_makes_no_sense_is_named(workspace):
    error = run("predict", "--scheduler", "nonsense://127.0.0.1:1").exception
    assert isinstance(error, InputError)
    assert "nonsense://127.0.0.1:1" in str(error)
