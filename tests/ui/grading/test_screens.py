import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from epith_core.paths import APP_ROOT
from epith_core.ui import context
from epith_core.workspace.exporting.downloads import download_of
from epith_core.workspace.jobs import open_jobs
from epith_core.workspace.jobs.lanes import run_next
from tests.grading.library import add_graded_cases


@pytest.fixture
def screen(workspace):
    context.whole_workspace.cache_clear()
    add_graded_cases(workspace, 4)
    yield lambda script: AppTest.from_string(script, default_timeout=120).run()
    context.whole_workspace().close()
    context.whole_workspace.cache_clear()


def test_the_models_screen_trains_the_grader_and_asks_for_more_cases(screen, workspace):
    app = screen("from epith_core.ui.grading.grader_section import grader_section; grader_section()")
    app.button[0].click().run()
    assert run_next(workspace, "train")
    assert app.run().warning[0].value.endswith("9 Normal, 9 CIN1, 9 CIN2, 9 CIN3.")
    assert app.metric[0].value == "0%"


def test_the_export_screen_measures_what_is_not_measured_yet(screen, workspace, monkeypatch):
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)  # A page run alone has no others to link to.
    app = screen((APP_ROOT / "pages" / "export.py").read_text())
    app.multiselect(key="filter_grades").set_value(["CIN2"]).run()
    next(button for button in app.button if button.label == "Export measurements").click().run()
    assert run_next(workspace, "files")
    (job,) = open_jobs(workspace)
    assert "Download epith-measurements.csv" in app.run().get("html")[0].proto.body
    table = pd.read_csv(download_of(workspace, job.id)[0])
    assert set(table.cin_grade) == {"CIN2"}
    assert (table.thickness_um > 0).sum() >= 5
