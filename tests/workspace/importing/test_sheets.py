import openpyxl
import pytest

from epith_core.errors import InputError
from epith_core.grading.grades import Grade
from epith_core.workspace.importing.grade_names import parse_grade
from epith_core.workspace.importing.sheets import ImageDetails, read_sheet

PLAIN = "image,cin_grade,case,microns_per_pixel\ncôl.png,CIN1,007,0.5\nb,,Müller 2,\n"
EXPECTED = [("côl.png", ImageDetails(Grade.CIN1, "007", 0.5)), ("b", ImageDetails(case="Müller 2"))]
SEMICOLONS = PLAIN.replace(",", ";").replace("0.5", "0,5")
SAVED = {
    "plain": PLAIN.encode(),
    "semicolons and decimal commas": SEMICOLONS.encode(),
    "tabs": PLAIN.replace(",", "\t").encode(),
    "byte-order mark and CRLF": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "Excel's Windows text": SEMICOLONS.encode("cp1252"),
    "empty rows": PLAIN.replace("\n", "\n,,,\n\n").encode(),
    "a title": ("Biopsies, by image\n\n" + SEMICOLONS).encode(),
    "header case": PLAIN.replace("image,cin_grade,case", " Image ,CIN Grade,CASE").encode(),
    "quoted decimal comma": PLAIN.replace("0.5", '"0,5"').encode(),
}


def details_of(path):
    sheet = read_sheet(path)
    return [(row.image, row.details) for row in sheet.rows], sheet.failures


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_a_sheet_gives_the_same_details(tmp_path, way):
    (tmp_path / "a.csv").write_bytes(SAVED[way])
    assert details_of(tmp_path / "a.csv") == (EXPECTED, [])


def test_a_workbook_gives_the_same_details_from_whichever_sheet_has_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    table = book.create_sheet()
    rows = [["Biopsies"], [], ["Image", "CIN grade", "Case", "Microns per pixel"], ["côl.png", "CIN1", "007", 0.5]]
    for row in [*rows, ["b", None, "Müller 2"], [12, "mild", 34, None, "a note"]]:
        table.append(row)
    table["C6"].number_format = "0000"
    book.save(tmp_path / "a.xlsx")
    details, failures = details_of(tmp_path / "a.xlsx")
    assert details == [*EXPECTED, ("12", ImageDetails(case="0034"))]
    assert [line.split(":")[0] for line in failures] == ["a.xlsx, row 6"]


@pytest.mark.parametrize(
    ("grade", "spellings"),
    [
        (Grade.CIN1, "CIN1 | cin 1 | CIN-I | LSIL | LSIL (CIN 1)"),
        (Grade.CIN2, "CIN II | CINII | CIN 2 (HSIL) | CIN Ⅱ"),
        (Grade.CIN3, "HSIL (CIN 3) | HSIL/CIN III | cin_3"),
        (Grade.HSIL, "HSIL | hsil"),
        (Grade.NORMAL, "normal | Negative"),
        (Grade.UNGRADABLE, "Ungradable"),
        (None, "2 | CIN | CIN 4 | CIN I-II | CIN I/II | CIN 1-2 | CIN2+ | CIN 2? | LSIL (CIN 3) | HSIL CIN1 | SCC"),
    ],
)
def test_a_grade_is_read_however_it_is_spelled_and_never_guessed(grade, spellings):
    assert {parse_grade(text.strip()) for text in spellings.split("|")} == {grade}


def test_a_bad_cell_is_refused_with_its_row_and_the_rest_is_kept(tmp_path):
    (tmp_path / "a.csv").write_text(
        "image,cin_grade,case,mpp\n\na,mild,1,0.5\nb,CIN2,2,40\nc,,3,x\nd,,4,0,5\n,CIN1,,\n"
    )
    details, failures = details_of(tmp_path / "a.csv")
    assert details == [
        ("a", ImageDetails(None, "1", 0.5)),
        ("b", ImageDetails(Grade.CIN2, "2")),
        ("c", ImageDetails(case="3")),
    ]
    causes = ["3: “mild” is not a grade", "4: A scale of 40", "5: “x”", "6 has more cells", "7 names no image"]
    assert all(line.startswith(f"a.csv, row {cause}") for line, cause in zip(failures, causes, strict=True))


@pytest.mark.parametrize(("name", "cause"), [("a.csv", "has no header row"), ("a.xlsx", "is damaged")])
def test_a_file_that_is_no_label_sheet_is_refused(tmp_path, name, cause):
    (tmp_path / name).write_text("one,two\n1,2\n")
    with pytest.raises(InputError, match=f"{name} {cause}"):
        read_sheet(tmp_path / name)
