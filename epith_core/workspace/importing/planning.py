"""Makes an import's plan. Nothing is stored."""

import math
from collections.abc import Iterator
from pathlib import Path

from epith_core.failures import noting_failure
from epith_core.progress import Report, unreported
from epith_core.scale import Scale, ScaleOrigin, describe_scale
from epith_core.workspace.exporting.manifest import Holds
from epith_core.workspace.home import Workspace
from epith_core.workspace.images.identity import ImageFile, identify, stamp_of
from epith_core.workspace.images.library import Candidate, all_images, inspect, known_images
from epith_core.workspace.images.originals import is_intact
from epith_core.workspace.importing.detail_changes import detail_changes, typed_scale, wanted_details, with_own_note
from epith_core.workspace.importing.finding import MASK_KINDS, FileKind, Finder, Found
from epith_core.workspace.importing.flat_colours import settled_by_content
from epith_core.workspace.importing.mask_pairing import ExportedFiles, MaskPairing
from epith_core.workspace.importing.matching import ImageIndex, Target
from epith_core.workspace.importing.plan import Aspect, Change, ImagePlan, Plan, Verdict
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.row_pairing import pair_rows
from epith_core.workspace.importing.truth_changes import TruthPlanner
from epith_core.workspace.importing.uploads import uploads_folder

ESTIMATED_AT_ONCE = 100
"""How many of an import's pictures get an estimate at once: enough to catch a wrong scale. The rest can wait."""
_LISTED, _PAIRED = 0.15, 0.4
"""The share of the work that is done when the images have been hashed, and when the masks have been read."""


class Planner:
    """It remembers what it has learnt of each image file, so that planning again with other choices is quick."""

    def __init__(self, workspace: Workspace, *, estimates_scales: bool = True) -> None:
        self.workspace, self._estimates_scales = workspace, estimates_scales
        self._identified: dict[tuple[Path, str], list[ImageFile]] = {}
        self._inspected: dict[tuple[ImageFile, Scale, bool], Candidate] = {}

    def plan(self, request: ImportRequest, scratch: Path, report: Report = unreported, *, decode: bool = True) -> Plan:
        """Archives are unpacked into `scratch`. Without `decode`, a picture that is cut short goes unnoticed."""
        plan, workspace = Plan(), self.workspace
        remarks, exported = plan.remarks, ExportedFiles(plan.remarks.failures)
        files = settled_by_content(Finder(request, uploads_folder(workspace), scratch, remarks).files(), workspace)
        plan.has_only_images = not request.sheets and all(found.kind == FileKind.IMAGE for found in files)
        images = list(self._image_files(files, exported, plan, report))
        hashes = (file.content_hash for _, file in images)
        # Only a mask or a row can be about an image that does not come with it.
        stored = known_images(workspace, hashes).values() if plan.has_only_images else all_images(workspace)
        index = ImageIndex(images, stored)
        pairing, mask_files = MaskPairing(index, exported, request, plan), [f for f in files if f.kind in MASK_KINDS]
        for done, found in enumerate(mask_files):
            report(_LISTED + (_PAIRED - _LISTED) * done / len(mask_files), found.path.name)
            pairing.add(found)
        masks, rows = pairing.by_target(), pair_rows(files, index, request, plan)
        truths = TruthPlanner(self.workspace, request, plan, [mask for each in masks.values() for mask in each])
        targets = list(dict.fromkeys([*index.imported, *masks, *rows]))
        step = math.ceil(len(targets) / ESTIMATED_AT_ONCE)
        for done, target in enumerate(targets):
            report(_PAIRED + (1 - _PAIRED) * done / len(targets), target.name)
            details = wanted_details(
                target.name, rows.get(target, []), request if target.copies else None, remarks.failures
            )
            if self.workspace.sole_reader:
                details = with_own_note(details)
            each = None
            with noting_failure(remarks.failures, target.name):
                each = self._image_plan(target, typed_scale(details), plan, decode, estimate=done % step == 0)
            if each is None:
                others = [found.label for found, _ in target.copies[1:]] + [
                    mask.label for mask in masks.get(target, [])
                ]
                others += [where for where, _ in rows.get(target, [])]
                remarks.left_out += [f"{label} was left out with {target.name}." for label in others]
                continue
            plan.images.append(each)
            if target in masks:
                with noting_failure(remarks.failures, ""):
                    each.changes.append(truths.change_for(each.image, masks.pop(target)))
            each.changes += detail_changes(each.image, details)
        if not plan.images and not remarks.failures:
            remarks.failures.append("There was nothing to import: no image, and no mask or label for a known one.")
        return plan

    def _image_files(
        self, files: list[Found], exported: ExportedFiles, plan: Plan, report: Report
    ) -> Iterator[tuple[Found, ImageFile]]:
        images = [found for found in files if found.kind == FileKind.IMAGE]
        for done, found in enumerate(images):
            report(_LISTED * done / len(images), found.path.name)
            if (entry := exported.entry_for(found.path)) and entry.holds == Holds.OVERLAY:
                plan.remarks.left_out.append(f"{found.label} was left out: it is an overlay that Epith drew.")
                continue
            with noting_failure(plan.remarks.failures, found.path.name):
                key = found.path, stamp_of(found.path) if found.path.exists() else ""
                scenes = self._identified[key] = self._identified.get(key) or identify(found.path)
                if len(scenes) > 1:
                    plan.remarks.notices.append(f"{found.label} holds {len(scenes)} scenes. Each is an image.")
                yield from ((found, file) for file in sorted(scenes, key=lambda file: file.scene_number or 0))

    def _image_plan(self, target: Target, typed: Scale, plan: Plan, decode: bool, *, estimate: bool) -> ImagePlan:
        if target.stored and not target.copies:
            return ImagePlan(target.stored, None)
        (found, file), image = target.copies[0], target.stored
        if image is None:
            image = self._inspect(file, typed, plan, decode, estimate).image
            image.source_folder = "/".join(found.folders).encode(errors="replace").decode()
        each = ImagePlan(image, file, len(target.copies), found.in_place)
        each.changes.append(Change(image, Aspect.IMAGE, Verdict.ADDED if each.is_new else Verdict.UNCHANGED))
        if not each.is_new and not is_intact(self.workspace, image):
            each.changes.append(Change(image, Aspect.FILE, Verdict.ADDED, new="found again"))
        elif not each.is_new and image.in_place and not found.in_place:
            each.changes.append(Change(image, Aspect.FILE, Verdict.ADDED, new="copied into the workspace"))
        plan.remarks.notices += [
            f"{copy.label} is the same file as {image.name}, and is kept once."
            for copy, same in target.copies
            if same.name != image.name or copy is not found
        ]
        return each

    def _inspect(self, file: ImageFile, typed: Scale, plan: Plan, decode: bool, estimate: bool) -> Candidate:
        key = file, typed, decode
        if key not in self._inspected:
            self._inspected[key] = inspect(file, typed, estimate=estimate and self._estimates_scales, decode=decode)
        candidate = self._inspected[key]
        scale, own = candidate.image.scale, candidate.own_microns_per_pixel
        if candidate.image.is_slide and not scale.is_stated:
            plan.questions.slides_without_scale.append(f"{file.name} ({describe_scale(scale)})")
        if (
            own
            and scale.origin == ScaleOrigin.TYPED
            and not math.isclose(own, scale.working_microns_per_pixel, rel_tol=0.01)
        ):
            plan.questions.overrides_a_scale = True
            plan.remarks.notices.append(
                f"{file.name} states {own:.3g} µm/px, and gets {describe_scale(scale)} instead."
            )
        plan.remarks.notices += candidate.notices
        return candidate
