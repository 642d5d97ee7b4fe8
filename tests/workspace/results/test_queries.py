from epith_core.store.blinding import Blinding
from epith_core.store.images import ImageFilter
from epith_core.workspace.results.measuring import measure_results
from epith_core.workspace.results.tables import Results
from tests.samples import add_picture


def test_a_filter_by_an_own_column_takes_whole_cases_and_a_blind_reader_sees_nobodys_figures(workspace):
    for seed, (case, own) in enumerate([("P1", {"Größe": "9"}), ("P1", None), ("P2", {"Größe": "10"})]):
        add_picture(workspace, width=64, height=48, seed=seed, with_truth=True, mpp=1, case=case, own_columns=own)
    wanted = ImageFilter(own_values=(("Größe", ("9",)),))
    assert measure_results(workspace, wanted, whole_cases=True) == []
    assert len(Results(workspace, wanted).images) == 1
    assert Results(workspace).cases.epithelium_area_mm2.notna().tolist() == [True, False]
    blind = Results(workspace.blinded(Blinding("reviewer-a", hides_names=True))).images
    assert blind.epithelium_area_mm2.isna().all() and "Größe" not in blind
