"""Gives each mask to its image: by content where a manifest lists it, and else by name and folder."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from epith_core.errors import InputError
from epith_core.failures import noting_failure
from epith_core.masks.files.classes import listed
from epith_core.masks.files.contents import MaskFile
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.names import stem_of
from epith_core.masks.files.opening import is_outlines, open_mask, open_outlines
from epith_core.masks.files.writing import IGNORE_FOLDER, UNREVIEWED_FOLDER
from epith_core.networks.card import content_hash
from epith_core.workspace.exporting.manifest import CUT_FROM_IMAGES, MANIFEST_NAME, Entry, Holds, read_manifest
from epith_core.workspace.importing.finding import FileKind, Found, name_key
from epith_core.workspace.importing.matching import ImageIndex, Match, Target
from epith_core.workspace.importing.plan import Plan
from epith_core.workspace.importing.request import ImportRequest

_WORDS_FOR_EPITHELIUM = re.compile(
    r"(?i)(.+?)([-_ .](epi[a-z]*|masks?|class(es)?|bin(ary)?|label+(s|ed)?|seg[a-z]*|outlines?|manual|ground|truth))+"
)
"""As in x-epithelium-mask.png. With any other word, such as nuclei, it may be a mask of something else."""
_KEPT_BYTES = 100_000_000
"""Masks are opened once for their classes, and again to be drawn unless they fit in this much."""


@dataclass
class MaskSource:
    found: Found
    label: str
    classes: tuple[str, ...]
    kept: MaskFile | None
    exported_as: str | None = None
    """What Epith's manifest says that it holds."""
    is_beside: bool = False

    def open(self) -> MaskFile:
        return self.kept or open_mask(self.found.path)


class ExportedFiles:
    """What the manifests beside an import's files say of them."""

    def __init__(self, failures: list[str]) -> None:
        self._failures = failures
        self._by_folder: dict[Path, dict[str, Entry]] = {}

    def entry_for(self, path: Path) -> Entry | None:
        folder = path.parent.parent if path.parent.name in (IGNORE_FOLDER, UNREVIEWED_FOLDER) else path.parent
        if folder not in self._by_folder:
            self._by_folder[folder] = {}
            with noting_failure(self._failures, folder.name):
                self._by_folder[folder] = {name_key(entry.file): entry for entry in read_manifest(folder)}
        entries = self._by_folder[folder]
        return entries.get(name_key(path.relative_to(folder).as_posix())) if entries else None


class MaskPairing:
    def __init__(self, index: ImageIndex, exported: ExportedFiles, request: ImportRequest, plan: Plan) -> None:
        self._index, self._exported, self._request, self._plan = index, exported, request, plan
        self._remarks, self._room = plan.remarks, _KEPT_BYTES
        self._claims: dict[Target, list[MaskSource]] = defaultdict(list)

    def add(self, found: Found) -> None:
        with noting_failure(self._remarks.failures, found.path.name):
            entry = self._exported.entry_for(found.path)
            if entry and entry.holds == Holds.OVERLAY:
                self._leave_out([found.label], "it is an overlay that Epith drew")
            elif entry and entry.holds not in CUT_FROM_IMAGES:
                self._add_exported(found, entry)
            elif is_outlines(found.path):
                self._add_outlines(found)
            else:
                self._claim(found, self._by_name(found))

    def by_target(self) -> dict[Target, list[MaskSource]]:
        """A mask in the image's own folder beats one from further off."""
        paired = {}
        for target, claims in self._claims.items():
            near = {claim.found.kind for claim in claims if claim.is_beside}
            kept = [claim for claim in claims if claim.is_beside or claim.found.kind not in near]
            self._leave_out((claim.label for claim in claims if claim not in kept), f"{target.name} has a nearer one")
            if any(claim.found.kind == FileKind.MASK for claim in kept):
                paired[target] = kept
            else:
                self._leave_out((claim.label for claim in kept), "it marks areas to ignore, but came with no mask")
        return paired

    def _add_exported(self, found: Found, entry: Entry) -> None:
        target = self._index.by_hash.get(entry.subject.image_sha256)
        if entry.holds == Holds.PREDICTION and content_hash(found.path) == entry.sha256:
            self._plan.questions.has_predictions = True
            if not (found.is_named_as_mask or self._request.with_predictions):
                reason = (
                    "it is a model's prediction that nobody has corrected. To take it as truth, name it with --masks"
                )
                return self._leave_out([found.label], reason)
            self._remarks.notices.append(
                f"{found.label} is a model's own prediction, so that model will score 1 on it."
            )
        if target is None:
            reason = (
                f"it was made of a file named {entry.subject.image} whose content no image here has. "
                f"To pair by name instead, remove {MANIFEST_NAME}"
            )
            return self._leave_out([found.label], reason)
        return self._claim(found, Match([target], is_beside=True), exported_as=entry.holds)

    def _add_outlines(self, found: Found) -> None:
        try:
            drawings = open_outlines(found.path)
        except InputError:
            # A data set's own JSON or XML, such as nnU-Net's, is nobody's mask.
            if self._by_name(found).targets or found.is_named_as_mask or _is_named_like_outlines(found):
                raise
            return self._leave_out([found.label], "it holds no outlines that Epith can read, and no image has its name")
        unannotated = []
        for drawing in drawings:
            is_one_of_many = drawing.name != found.path.name
            match = Match() if is_one_of_many else self._by_name(found)
            if drawing.image_name and not (match.targets or match.elsewhere):
                written = drawing.image_name if is_one_of_many else re.split(r"[/\\]", drawing.image_name)[-1]
                match = self._index.for_path(written, found, with_stored=not self._index.imported)
            if is_one_of_many and not (drawing.shapes or drawing.passed_over or self._request.complete):
                unannotated.append(drawing.image_name)
            else:
                self._claim(found, match, drawing, must_keep=is_one_of_many)
        if unannotated:
            self._remarks.left_out.append(
                f"{found.label} has no outline for {listed(unannotated, len(unannotated))}. "
                "If they were looked at, and hold no epithelium, add --complete."
            )
        return None

    def _by_name(self, found: Found) -> Match:
        match = self._index.for_mask(found, found.keys)
        if match.targets or match.elsewhere:
            return match
        stem = stem_of(found.path.name)
        if found.path.suffix.lower() in (".roi", ".zip") and re.fullmatch(r"(?i)roi(set)?|[\d-]{9,}", stem):
            return self._index.only_image_beside(found)
        worded = _WORDS_FOR_EPITHELIUM.fullmatch(stem)
        return self._index.for_mask(found, [name_key(worded[1])]) if worded else match

    def _claim(
        self,
        found: Found,
        match: Match,
        file: MaskFile | None = None,
        *,
        must_keep: bool = False,
        exported_as: str | None = None,
    ) -> None:
        label = found.label + (file.name.removeprefix(found.path.name) if file else "")
        if not match.targets:
            return self._leave_out([label], self._why_unpaired(found, match))
        file = file or open_mask(found.path)
        targets = [each for each in match.targets if not match.are_scenes or _fits(file, each)] or match.targets
        if len(targets) > 1:
            advice = "Name it as its scene" if match.are_scenes else "Import it beside its own"
            names = listed([each.name for each in targets])
            self._remarks.failures.append(f"{label} fits {len(targets)} images ({names}). {advice}.")
            return None
        self._room -= file.size.area * 4 if file.is_picture else found.path.stat().st_size * (not must_keep)
        kept = file if must_keep or self._room > 0 else None
        self._claims[targets[0]].append(MaskSource(found, label, file.classes, kept, exported_as, match.is_beside))
        return None

    def _why_unpaired(self, found: Found, match: Match) -> str:
        if match.elsewhere:
            return f"the image of its name came from {match.elsewhere}. If it is that one's, import the two together"
        what = "its few flat colours make it a mask" if found.by_content else "it is a mask"
        return f"{what}, and no image {'in this import' if self._index.imported else 'in the workspace'} has its name"

    def _leave_out(self, labels: Iterable[str], reason: str) -> None:
        self._remarks.left_out += [f"{label} was left out: {reason}." for label in labels]


def _is_named_like_outlines(found: Found) -> bool:
    is_data_format = found.path.suffix.lower() in (".json", ".xml")
    return not is_data_format or bool(re.search(r"(?i)annotation|instances|coco", found.label))


def _fits(file: MaskFile, scene: Target) -> bool:
    size = scene.stored.size if scene.stored else next(each.scene.size for _, each in scene.copies if each.scene)
    with suppress(InputError):
        file.check(MaskGrid(size))
        return True
    return False
