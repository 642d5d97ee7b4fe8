"""Works out which masks and labels go with which image, whether it comes in this import or came earlier."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from epith_core.errors import InputError
from epith_core.masks.files.classes import BLACK, listed
from epith_core.masks.files.names import stem_of
from epith_core.masks.files.opening import open_mask
from epith_core.store.tables import Image
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.library import file_names_and_sizes, list_images
from epith_core.workspace.importing.finding import FileKind, Found, find_files, name_key, place_of
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sheets import ImageDetails, Row, UnrelatedTable, read_sheet

_IN_THE_IMPORT, _IN_THE_WORKSPACE = 2, 3
"""How far to look for a name's image; nearer still are its own folder and a like one."""
_MASK_KINDS = (FileKind.MASK, FileKind.IGNORE, FileKind.UNREVIEWED)
_MAY_BE_A_MASK = {".png", ".bmp", ".tif", ".tiff"}
_MOST_CLASSES_OF_A_NAMESAKE = 8
_LARGEST_MASK_LOOKED_INTO_BYTES = 64 * 1024**2


@dataclass(eq=False)
class Pairing:
    source: Path | Image
    """A file to import, or an image that the workspace has."""
    masks: dict[FileKind, Path] = field(default_factory=dict)
    details: ImageDetails = field(default_factory=ImageDetails)

    @property
    def has_additions(self) -> bool:
        return bool(self.masks) or self.details != ImageDetails()

    @property
    def name(self) -> str:
        # A name from an old disk may hold bytes that are not text.
        return self.source.name.encode(errors="replace").decode()


@dataclass
class Plan:
    pairings: list[Pairing]
    failures: list[str]
    notices: list[str]


class _Index:
    """Looks for a name's images in the same folder, then a like folder, the whole import, and the workspace."""

    def __init__(self, images: Iterable[Found], earlier: Iterable[Image]) -> None:
        self.pairings: list[Pairing] = []
        self._by_name: dict[Hashable, list[Pairing]] = defaultdict(list)
        for found in images:
            self._add(Pairing(found.path), found.keys, enumerate([*found.places, ()]))
        for image in earlier:
            self._add(Pairing(image), [name_key(stem_of(image.name))], [(_IN_THE_WORKSPACE, ())])

    def _add(self, pairing: Pairing, keys: list[str], places: Iterable[tuple[int, tuple[str, ...]]]) -> None:
        self.pairings.append(pairing)
        for place in places:
            for key in [*keys, (name_key(pairing.name),)]:
                self._by_name[place, key].append(pairing)

    def find(
        self, keys: Iterable[Hashable], places: Iterable[tuple[str, ...]], reach: int
    ) -> tuple[int, list[Pairing]]:
        """How far it had to look, and what it found. A key in a tuple is a whole name, with its extension."""
        for place in enumerate([*places, (), ()][: reach + 1]):
            for key in keys:
                if matches := self._by_name.get((place, key)):
                    return place[0], matches
        return 0, []


def plan_import(workspace: Workspace, request: ImportRequest) -> Plan:
    listing = find_files(request)
    files = _settled_by_content(listing.files, file_names_and_sizes(workspace))
    images = [found for found in files if found.kind == FileKind.IMAGE]
    # A stray 1.png in one set's masks must not replace the truth of another set's 1.png.
    reach = _IN_THE_IMPORT if images else _IN_THE_WORKSPACE
    may_name_earlier = reach == _IN_THE_WORKSPACE or request.sheets
    index = _Index(images, [row.image for row in list_images(workspace)] if may_name_earlier else [])
    plan = Plan([], listing.failures, listing.notices)
    _pair_masks(plan, index, [found for found in files if found.kind in _MASK_KINDS], reach)
    named = [Found(path.absolute(), FileKind.SHEET, ()) for path in request.sheets]
    sheets = named or [found for found in files if found.kind == FileKind.SHEET]
    _pair_details(plan, index, sheets, _IN_THE_WORKSPACE if named else reach, bool(named))
    plan.pairings = [pairing for pairing in index.pairings if isinstance(pairing.source, Path) or pairing.has_additions]
    return plan


def _settled_by_content(files: list[Found], known_files: set[tuple[str, int]]) -> list[Found]:
    """Correct what the names suggest by the content: x.png may be the mask of x.jpg, and S12-GT.jpg a picture."""
    namesakes: dict[str, list[Found]] = defaultdict(list)
    for found in files:
        if found.kind == FileKind.IMAGE:
            namesakes[found.keys[0]].append(found)
    known = {name_key(stem_of(name)) for name, _ in known_files}
    masks: set[Path] = set()
    for key, group in namesakes.items():
        if len(group) > 1 or key in known:
            flat = [found.path for found in group if _looks_like_a_mask(found.path, known_files)]
            masks.update(flat if len(flat) < len(group) or key in known else [])

    def settled(found: Found) -> Found:
        if found.path in masks:
            return replace(found, kind=FileKind.MASK)
        is_lone = found.by_ending and not any(key in namesakes or key in known for key in found.keys[1:])
        return replace(found, kind=FileKind.IMAGE) if is_lone and _classes(found.path) is None else found

    return [settled(found) for found in files]


def _looks_like_a_mask(path: Path, known_files: set[tuple[str, int]]) -> bool:
    if path.suffix.lower() not in _MAY_BE_A_MASK or not path.is_file():
        return False
    size = path.stat().st_size
    if size > _LARGEST_MASK_LOOKED_INTO_BYTES or (path.name, size) in known_files:
        return False
    classes = _classes(path) or ()
    return BLACK in classes and len(classes) <= _MOST_CLASSES_OF_A_NAMESAKE


def _classes(path: Path) -> tuple[str, ...] | None:
    try:
        return open_mask(path).classes
    except InputError:
        return None


def _pair_masks(plan: Plan, index: _Index, masks: list[Found], reach: int) -> None:
    claims: dict[tuple[Pairing, FileKind], list[tuple[int, Path]]] = defaultdict(list)
    unpaired = []
    for found in masks:
        distance, matches = index.find(found.keys, found.places, reach)
        if len(matches) == 1:
            claims[matches[0], found.kind].append((distance, found.path))
        elif matches:
            plan.failures.append(
                f"{found.path.name} fits {len(matches)} images of that name. Import it beside its own."
            )
        else:
            unpaired.append(found.path)
    refused, among = set(), "in this import" if reach == _IN_THE_IMPORT else "in the workspace"
    for (pairing, kind), claimants in claims.items():
        least = min(distance for distance, _ in claimants)
        nearest = [path for distance, path in claimants if distance == least]
        unpaired += [path for distance, path in claimants if distance > least]
        pairing.masks[kind] = nearest[0]
        if len(nearest) > 1:
            refused.add(pairing)
            plan.failures.append(f"{pairing.name} has several masks ({listed([p.name for p in nearest])}). Keep one.")
    for pairing in dict.fromkeys(pairing for pairing, _ in claims):
        if FileKind.MASK not in pairing.masks:
            plan.notices += [
                f"{path.name} was left out: it marks areas to ignore, but came with no mask."
                for path in pairing.masks.values()
            ]
        if pairing in refused or FileKind.MASK not in pairing.masks:
            pairing.masks.clear()
    plan.notices += [f"{path.name} was left out: it is a mask, and no image {among} has its name." for path in unpaired]


def _pair_details(plan: Plan, index: _Index, sheets: list[Found], reach: int, were_named: bool) -> None:
    first_rows: dict[Pairing, str] = {}
    conflicting = set()
    for found in sheets:
        try:
            sheet = read_sheet(found.path)
        except InputError as error:
            is_beside_the_point = isinstance(error, UnrelatedTable) and not were_named
            (plan.notices if is_beside_the_point else plan.failures).append(str(error))
            continue
        plan.failures += sheet.failures
        unmatched = []
        for row in sheet.rows:
            where, matches = f"{sheet.name}, row {row.number}", _images_of(row, found, index, reach)
            if not matches:
                unmatched.append(f"{row.image} (row {row.number})")
            elif len(matches) > 1:
                plan.failures.append(
                    f"{where}: {len(matches)} images are named {row.image}. Add its folder or extension."
                )
            elif first_rows.setdefault(matches[0], where) != where and matches[0].details != row.details:
                conflicting.add(matches[0])
                plan.failures.append(
                    f"{where} and {first_rows[matches[0]]} disagree about {row.image}. Neither is used."
                )
            else:
                matches[0].details = row.details
        if not were_named:
            plan.notices.append(f"Grades, cases and scales are taken from {sheet.name}.")
        if unmatched:
            plan.notices.append(f"{sheet.name} names images that are not here: {listed(unmatched)}.")
    for pairing in conflicting:
        pairing.details = ImageDetails()


def _images_of(row: Row, sheet: Found, index: _Index, reach: int) -> list[Pairing]:
    *folders, name = row.image.replace("\\", "/").split("/")
    # A sheet may give the extension that the file had before it was converted.
    keys = [(name_key(row.image),), (name_key(name),), name_key(name), name_key(stem_of(name))]
    return index.find(keys, [sheet.places[0] + place_of(tuple(folders)), place_of(tuple(folders))], reach)[1]
