"""Gives each row of the label sheets to its image, or to all the images of its case."""

from collections import defaultdict
from collections.abc import Iterable

from epith_core.failures import noting_failure
from epith_core.masks.files.classes import listed
from epith_core.workspace.importing.finding import FileKind, Found
from epith_core.workspace.importing.matching import ImageIndex, Target
from epith_core.workspace.importing.plan import Plan
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sheet_columns import Meaning, heading_key
from epith_core.workspace.importing.sheets import ImageDetails, Sheet, read_sheets

MEANING_WORDS = {
    Meaning.IMAGE: "the image",
    Meaning.CASE: "the case",
    Meaning.GRADE: "the grade",
    Meaning.MICRONS: "µm per pixel",
    Meaning.OWN: "your own",
    Meaning.LEFT_OUT: "left out",
}

PlacedRow = tuple[str, ImageDetails]
"""Where a row is, in words, and what it says."""


def pair_rows(
    files: list[Found], index: ImageIndex, request: ImportRequest, plan: Plan
) -> dict[Target, list[PlacedRow]]:
    remarks, rows = plan.remarks, defaultdict[Target, list[PlacedRow]](list)
    named = [Found(path.resolve(), FileKind.SHEET, path.absolute().parent.parts) for path in request.sheets]
    among_files = [found for found in files if found.kind == FileKind.SHEET]
    others = [found for found in among_files if named and found.path.resolve() not in {each.path for each in named}]
    remarks.left_out += [f"{found.label} was left out: --labels names another sheet." for found in others]
    of_cases = []
    for found in named or among_files:
        with noting_failure(remarks.failures, found.path.name):
            sheets = read_sheets(found.path, request.columns)
            is_useless = bool(named) and all(sheet.unused_because for sheet in sheets)
            for sheet in sheets:
                plan.questions.columns += [each for each in sheet.columns if each.heading]
                if sheet.unused_because:
                    line = f"{sheet.name} {sheet.unused_because}, and was left out."
                    (remarks.failures if is_useless else remarks.left_out).append(line)
                    continue
                remarks.failures += sheet.failures
                remarks.notices.append(f"{sheet.name}: {_columns_in_words(sheet)}.")
                if sheet.is_of_cases:
                    of_cases.append(sheet)
                    continue
                for target, row in _rows_of(sheet, found, index, plan, with_stored=bool(named) or not index.imported):
                    rows[target].append(row)
    cases = _targets_by_case(index, rows, request, plan) if of_cases else {}
    for sheet in of_cases:
        for target, row in _case_rows_of(sheet, cases, plan):
            rows[target].append(row)
    headings = {heading_key(column.heading) for column in plan.questions.columns}
    if absent := [heading for heading in request.columns if heading_key(heading) not in headings]:
        remarks.failures.append(f"No sheet has the column {listed(absent)}.")
    return rows


def _rows_of(
    sheet: Sheet, found: Found, index: ImageIndex, plan: Plan, *, with_stored: bool
) -> Iterable[tuple[Target, PlacedRow]]:
    remarks, unmatched = plan.remarks, []
    for row in sheet.rows:
        where, match = f"{sheet.name}, row {row.number}", index.for_path(row.image, found, with_stored=with_stored)
        if match.elsewhere:
            remarks.left_out.append(
                f"{where} was left out: {row.image} is not the one that came from {match.elsewhere}."
            )
        elif not match.targets:
            unmatched.append(f"{row.image} (row {row.number})")
        elif len(match.targets) > 1 and not match.are_scenes:
            count = len(match.targets)
            remarks.failures.append(f"{where}: {count} images are named {row.image}. Add its folder or extension.")
        else:
            yield from ((target, (where, row.details)) for target in match.targets)
    if unmatched:
        remarks.left_out.append(f"{sheet.name} names images that are not here: {', '.join(unmatched)}.")


def _targets_by_case(
    index: ImageIndex, rows: dict[Target, list[PlacedRow]], request: ImportRequest, plan: Plan
) -> dict[str, list[Target]]:
    by_case = defaultdict(list)
    for target in index.by_hash.values():
        typed = (request.case or "").strip() if target.copies else ""
        given = {row.case for _, row in rows.get(target, []) if row.case} or {typed}
        cases = list(filter(None, given | {(target.stored and target.stored.case) or ""}))
        if len(cases) == 1:
            by_case[cases[0]].append(target)
        elif cases:
            plan.remarks.left_out.append(f"{target.name} gets no row of a sheet of cases until its case is settled.")
    return by_case


def _case_rows_of(sheet: Sheet, cases: dict[str, list[Target]], plan: Plan) -> Iterable[tuple[Target, PlacedRow]]:
    unmatched = []
    for row in sheet.rows:
        targets = cases.get(row.details.case or "", [])
        unmatched += [f"{row.details.case} (row {row.number})"] * (not targets)
        yield from ((target, (f"{sheet.name}, row {row.number}", row.details)) for target in targets)
    if unmatched:
        plan.remarks.left_out.append(f"{sheet.name} names cases that are not here: {', '.join(unmatched)}.")


def _columns_in_words(sheet: Sheet) -> str:
    groups = {
        meaning: [f"“{each.heading}”" for each in sheet.columns if each.heading and each.meaning == meaning]
        for meaning in Meaning
    }
    return "; ".join(
        f"{', '.join(headings)} {'is' if len(headings) == 1 else 'are'} {MEANING_WORDS[meaning]}"
        for meaning, headings in groups.items()
        if headings
    )
