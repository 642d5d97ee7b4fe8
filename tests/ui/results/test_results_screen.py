import zipfile

import pytest
from streamlit.testing.v1 import AppTest

from epith_core.paths import APP_ROOT
from epith_core.ui import context
from epith_core.workspace import jobs
from epith_core.workspace.exporting.downloads import download_of
from epith_core.workspace.exporting.request import Format
from epith_core.workspace.jobs.lanes import run_next
from tests.samples import add_picture


@pytest.fixture
def screen(workspace):
    context.whole_workspace.cache_clear()
    for seed, hpv in enumerate(["16", "18"]):
        add_picture(workspace, seed=seed, with_truth=True, mpp=1, case=f"P{seed}", own_columns={"HPV": hpv})
    yield lambda page: AppTest.from_string((APP_ROOT / "pages" / page).read_text(), default_timeout=120).run()
    context.whole_workspace().close()
    context.whole_workspace.cache_clear()


def test_results_are_measured_unasked_but_a_cancelled_job_is_not_begun_again(screen, workspace):
    app = screen("results.py")
    (job,) = jobs.open_jobs(workspace)
    jobs.cancel(workspace, job.id)
    jobs.dismiss(workspace, job.id)
    app.run()
    assert not jobs.open_jobs(workspace)
    next(button for button in app.button if button.label == "Measure 2 more images").click().run()
    assert run_next(workspace, "results")
    assert (app.run().dataframe[-1].value.epithelium_area_mm2 > 0).all()
    next(box for box in app.multiselect if box.label == "HPV").set_value(["18"]).run()
    assert app.dataframe[-1].value.case.tolist() == ["P1"]


def test_the_export_screen_cuts_tiles(screen, workspace):
    app = screen("export.py")
    app.radio(key="export_format").set_value(Format.TILES).run()
    next(box for box in app.number_input if "side" in box.label).set_value(64).run()
    next(button for button in app.button if button.label == "Export 2 images").click().run()
    assert run_next(workspace, "files")
    (job,) = jobs.open_jobs(workspace)
    with zipfile.ZipFile(download_of(workspace, job.id)[0]) as archive:
        tiles = [name for name in archive.namelist() if name.startswith("images/")]
        assert len(tiles) == len(archive.read("manifest.csv").splitlines()) - 1 > 8
