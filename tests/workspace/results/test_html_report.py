import html
import re

import pytest

from epith_core.errors import InputError
from epith_core.workspace.metrics.over_cases import mean_over_cases
from epith_core.workspace.readings.study import Study, save_study
from epith_core.workspace.report import metrics_table
from epith_core.workspace.results.html_report import report_html
from epith_core.workspace.results.measuring import measure_results
from epith_core.workspace.review.approving import Approve
from epith_core.workspace.review.gestures import Reject
from tests.review.scenes import picture_scene, send, showing
from tests.samples import add_picture


def test_the_report_stands_alone_says_what_was_used_and_can_leave_names_out(workspace, epith, tmp_path):
    assert b"No case has been measured" in report_html(workspace)
    for seed in range(4):
        own = {"HPV": "<i>16</i>", "Surname": "Secret"}
        details = {"case": f"Secret {seed}", "own_columns": own, "mpp": 1 + seed / 4}
        add_picture(workspace, f"Secret{seed}.png", seed=seed, with_truth=seed > 0, **details)
    for reader, grade in (("Secret reader", "CIN1"), ("Secret colleague", "CIN2")):
        (tmp_path / "grades.csv").write_text(f"image,grade\nSecret1,CIN3\nSecret2,{grade}\n")
        epith("import", "--labels", tmp_path / "grades.csv", "--reader", reader)
    epith("predict")
    epith("export", "report", tmp_path / "a.html", "--by", "HPV")
    page = (tmp_path / "a.html").read_text("utf-8")
    dice = mean_over_cases(metrics_table(workspace), "dice")
    for said in (
        "it was a model&#39;s prediction that nobody had approved",
        "the model compact (SHA-256",
        "entered by the user for 4 images (1 to 1.75 µm per pixel)",
        f"{dice.mean:.3f}</td>",
        "Secret 3",
        'Secret colleague and Secret reader</td><td>Cohen&#39;s kappa, four grades</td><td class="figure">0.33',
        "&lt;i&gt;16",
    ):
        assert said in page
    assert [link[:5] for link in re.findall(r'(?:src|href)="(.*?)"', page)] == ["data:"]
    epith("export", "report", tmp_path / "a.html", "--by", "HPV", "--no-names", "--search", "Secret")
    assert not re.search("Secret|Surname|importer", (tmp_path / "a.html").read_text("utf-8"))
    with pytest.raises(InputError, match="no column p16"):
        report_html(workspace, against="p16")


def test_the_methods_tell_of_a_consensus_and_of_the_ties_that_it_leaves_out(workspace):
    save_study(workspace, Study(independent=True, leads=("lead",)))
    first = picture_scene(workspace, "A")
    send(first, Approve())
    measure_results(workspace)
    assert not re.search("consensus|not counted", report_html(workspace).decode())
    send(showing(first, reviewer="B"), Reject((210, 50)), Approve())
    send(showing(first, reviewer="lead", consensus=True), Approve())
    measure_results(workspace)
    page = html.unescape(report_html(workspace).decode())
    assert "In 1 of these it was a consensus" in page
    assert "or on which the readers' vote was tied, were not counted" in page
