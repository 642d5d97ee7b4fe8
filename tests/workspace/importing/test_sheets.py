import openpyxl
import pytest

from epith_core.errors import InputError
from epith_core.grading.grades import Grade, parse_grade
from epith_core.workspace.importing.sheet_columns import Meaning
from epith_core.workspace.importing.sheets import ImageDetails, read_sheets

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


def details_of(path, chosen=None):
    sheets = read_sheets(path, chosen)
    rows = [(row.image, row.details) for sheet in sheets for row in sheet.rows]
    return rows, [line for sheet in sheets for line in sheet.failures]


@pytest.fixture
def read(tmp_path):
    def details(text, chosen=None):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return details_of(tmp_path / "a.csv", chosen)

    return details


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
    assert [line.split(":")[0] for line in failures] == ["a.xlsx, sheet Sheet1, row 6"]


@pytest.mark.parametrize(
    ("grade", "spellings"),
    [
        (Grade.CIN1, "CIN1 | cin 1 | CIN-I | LSIL | LSIL (CIN 1)"),
        (Grade.CIN2, "CIN II | CINII | CIN 2 (HSIL) | CIN Ⅱ"),
        (Grade.CIN3, "HSIL (CIN 3) | HSIL/CIN III | cin_3"),
        (Grade.HSIL, "HSIL | hsil | CIN2/3 | CIN II-III | HSIL (CIN 2 or 3)"),
        (Grade.NORMAL, "normal | Negative"),
        (Grade.UNGRADABLE, "Ungradable"),
        (Grade.AIS, "AIS | Adenocarcinoma in situ"),
        (Grade.CARCINOMA, "carcinoma | SCC | Invasive squamous cell carcinoma | Adenocarcinoma"),
        (None, "2 | CIN | CIN 4 | CIN I-II | CIN I/II | CIN 1-2 | CIN2+ | CIN 2? | LSIL (CIN 3) | HSIL CIN1 | gland"),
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


def test_a_file_that_is_no_label_sheet_says_so(tmp_path):
    for name in ("a.csv", "a.xlsx"):
        (tmp_path / name).write_text("one,two\n1,2\n")
    assert read_sheets(tmp_path / "a.csv")[0].unused_because.startswith("has no header row")
    with pytest.raises(InputError, match=r"a\.xlsx is damaged"):
        read_sheets(tmp_path / "a.xlsx")


def test_every_visible_worksheet_counts_and_a_merged_cell_labels_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for sheet, rows in (
        (book.active, [["a", "old"]]),
        (book.create_sheet("2025"), [["a", "P1"], ["b"]]),
        (book.create_sheet("2026"), [["c", "#REF!"]]),
    ):
        for row in [["File name", "Case no."], *rows]:
            sheet.append(row)
    book["2025"].merge_cells("B2:B3")
    book.active = 1
    book.save(tmp_path / "a.xlsx")
    details, failures = details_of(tmp_path / "a.xlsx")
    assert [(image, each.case) for image, each in details] == [("a", "P1"), ("b", "P1"), ("c", None)]
    assert failures == ["a.xlsx, sheet 2026, row 2: Case no. holds the error #REF!. Mend its formula."]
    assert read_sheets(tmp_path / "a.xlsx")[0].unused_because == "is hidden"


@pytest.mark.parametrize(
    "text",
    [
        "Slide ID,Patient ID,Diagnosis,Pixel size (um),HPV\na,P1,CIN 2,0.25,16",
        "Slide ID,Case,Histology,Resolution (µm/px),HPV\na,P1,CIN II,0.25,16",
        "File name,Case no.,CIN,µm/px,HPV\na,P1,2,0.25,16",
        "image,case,grade,mpp,HPV\n\nmpp,HPV,grade,image,case\n0.25,16,CIN2,a,P1",
    ],
)
def test_everyday_headings_are_understood_in_any_order_and_the_rest_are_the_users_own(read, text):
    assert read(text) == ([("a", ImageDetails(Grade.CIN2, "P1", 0.25, {"HPV": "16"}))], [])


def test_a_persons_name_is_not_taken_for_the_images(read):
    assert read("Name,Slide ID\nJones,a")[0] == [("a", ImageDetails(own_columns={"Name": "Jones"}))]


def test_other_diagnoses_are_kept_as_they_are_and_the_user_can_say_what_a_column_means(read):
    text = "Foto,Patient ID,Block,Diagnosis\na,P1,B7,Polyp"
    details, _ = read(text, {"foto": Meaning.IMAGE, "Block": Meaning.CASE})
    assert details == [("a", ImageDetails(case="B7", own_columns={"Patient ID": "P1", "Diagnosis": "Polyp"}))]


def test_neither_gaps_nor_a_second_header_make_grades_look_like_other_diagnoses(read):
    details, _ = read("Slide,Diagnosis\na,CIN 2\nb,n/a\nc,n/a\nSlide,Case\nd,P1\ne,P2")
    assert details[0] == ("a", ImageDetails(Grade.CIN2))


@pytest.mark.parametrize("last_note", ["", '5"', '"two\nlines, with a comma"'])
def test_an_unclosed_quotation_costs_only_its_own_row(read, last_note):
    details, failures = read(f'image,case,note\na,P1,"open\nb,P2,\nc,P3,{last_note}\nd,P4,\n')
    assert [image for image, _ in details] == ["b", "c", "d"]
    assert failures == ['a.csv, row 2 opens a quotation (") and never closes it.']
