"""Finds the image that a mask or a sheet's row is about. A name alone never overrules a folder."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from epith_core.images.reader import IMAGE_SUFFIXES
from epith_core.masks.files.names import stem_of
from epith_core.store.tables import Image
from epith_core.workspace.images.identity import ImageFile, file_name_of_scene
from epith_core.workspace.importing.finding import Found, name_key, without_image_suffix
from epith_core.workspace.importing.folders import Place, are_numbered_apart, place_of, shared_ending


@dataclass(eq=False)
class Target:
    """One image, whether it comes in this import, came earlier, or both."""

    stored: Image | None = None
    copies: list[tuple[Found, ImageFile]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.stored.name if self.stored else self.copies[0][1].name


@dataclass(frozen=True)
class Sighting:
    """A name and a folder under which an image is known."""

    target: Target
    place: Place
    """Empty if it is not known."""
    below: Place | None
    """Within the folder that the user named; None for an earlier import."""
    is_scene: bool


@dataclass(frozen=True)
class Match:
    targets: list[Target] = field(default_factory=list)
    is_beside: bool = False
    """Whether the image is in the very folder."""
    are_scenes: bool = False
    """Whether several targets are the scenes of one file."""
    elsewhere: str = ""
    """With no target: the folder of a namesake that is taken for another image."""


class ImageIndex:
    def __init__(self, files: Iterable[tuple[Found, ImageFile]], stored: Iterable[Image]) -> None:
        self.by_hash = {image.content_hash: Target(image) for image in stored}
        self._by_key: dict[Hashable, list[Sighting]] = defaultdict(list)
        self._by_place: dict[Place, list[Sighting]] = defaultdict(list)
        self._pictures_in = cache(_pictures_in)
        for target in self.by_hash.values():
            image = target.stored
            assert image is not None
            folder = image.source_folder or (Path(image.location).parent.as_posix() if image.in_place else "")
            self._add(Sighting(target, place_of(folder.split("/")), None, image.scene is not None), image.name)
        self.imported: dict[Target, None] = {}
        for found, file in files:
            target = self.by_hash.setdefault(file.content_hash, Target())
            target.copies.append((found, file))
            self.imported[target] = None
            sighting = Sighting(target, found.place, place_of(found.below), file.scene is not None)
            self._add(sighting, file.name, found.keys[0])

    def for_mask(self, mask: Found, keys: Iterable[Hashable]) -> Match:
        """A stray 1.png in one set's masks must not reach another set's 1.png, so it stays within its import."""
        below = place_of(mask.below)
        sightings = self._named(keys, with_stored=not self.imported)
        nearest = _best(
            sightings,
            lambda each: (each.place == mask.place, each.below == below, shared_ending(each.place, mask.place)),
        )
        if mask.is_named_as_mask and self.imported:  # The user has said that the two folders go together.
            return _match(nearest, mask.place, lambda each: not are_numbered_apart(each.below or (), below))
        return _match(nearest, mask.place, lambda each: not self._is_anothers(mask, each))

    def only_image_beside(self, mask: Found) -> Match:
        here = [each for each in self._by_place[mask.place] if each.below is not None or not self.imported]
        return Match([here[0].target], is_beside=True) if len({each.target for each in here}) == 1 else Match()

    def for_path(self, written: str, source: Found, *, with_stored: bool) -> Match:
        """`written` names an image inside the file `source`, with or without its folders and extension."""
        *folders, name = written.replace("\\", "/").split("/")
        # A slash may be part of a case number, which the file's name spells with another sign.
        sightings = self._named([(name_key(written),), name_key(written)], with_stored) if folders else []
        place = () if sightings else place_of(folders)
        # A sheet may give the extension that the file had before it was converted.
        keys = [(name_key(name),), name_key(name), name_key(without_image_suffix(name))]
        sightings = sightings or self._named(keys, with_stored)
        is_absolute = bool(re.match(r"[/\\]|[A-Za-z]:", written))

        def fits(each: Sighting) -> bool:
            if not place:
                return each.below is not None or not are_numbered_apart(each.place, source.place)
            needed = min(len(place), len(each.place), 1 if is_absolute else len(place))
            return shared_ending(place, each.place) >= needed and not are_numbered_apart(place, each.place)

        def rank(each: Sighting) -> tuple[int, ...]:
            is_there = each.place == source.place + place
            return fits(each), is_there, each.below is not None, shared_ending(place, each.place), each.below == place

        return _match(_best(sightings, rank), source.place + place, fits)

    def _add(self, sighting: Sighting, name: str, *other_keys: str) -> None:
        names = {name, file_name_of_scene(name) if sighting.is_scene else name}
        for key in {*other_keys, *(key for each in names for key in ((name_key(each),), name_key(stem_of(each))))}:
            self._by_key[key].append(sighting)
        self._by_place[sighting.place].append(sighting)

    def _named(self, keys: Iterable[Hashable], with_stored: bool) -> list[list[Sighting]]:
        """The sightings for each key that has any. A key in a tuple is a whole name, with its extension."""
        groups = ([each for each in self._by_key.get(key, ()) if with_stored or each.below is not None] for key in keys)
        return list(filter(None, groups))

    def _is_anothers(self, mask: Found, sighting: Sighting) -> bool:
        """Whether the mask's folder shows that it is not about this namesake."""
        shorter, longer = sorted((mask.place, sighting.place), key=len)
        if sighting.place and longer[: len(shorter)] == shorter:
            return False
        if are_numbered_apart(mask.place, sighting.place):
            return True
        if sighting.place and sighting.place[:-1] == mask.place[:-1] and self._by_place.get(mask.place):
            return True  # The folder next door, which has images of its own.
        image = sighting.target.stored
        if image is None or sighting.below is not None:
            return False
        folder = mask.path.parent if place_of([mask.path.parent.name]) else mask.path.parent.parent
        beside = [self._pictures_in(each).get(name_key(image.name)) for each in (folder, folder / "images")]
        return any(path not in (None, mask.path) and path.stat().st_size != image.file_bytes for path in beside if path)


def _pictures_in(folder: Path) -> dict[str, Path]:
    paths = (path for path in folder.glob("*") if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file())
    return {name_key(path.name): path for path in paths}


def _best(groups: list[list[Sighting]], rank: Callable[[Sighting], tuple[int, ...]]) -> list[Sighting]:
    """Those of the highest rank, and among them those of the likeliest name."""
    ranked = [((*rank(each), -number), each) for number, group in enumerate(groups) for each in group]
    highest = max((score for score, _ in ranked), default=())
    return [each for score, each in ranked if score == highest]


def _match(nearest: list[Sighting], place: Place, fits: Callable[[Sighting], bool]) -> Match:
    fitting = list(filter(fits, nearest))
    if not fitting:
        return Match(elsewhere=next(("/".join(each.place[-2:]) or "another folder" for each in nearest), ""))
    targets = list(dict.fromkeys(each.target for each in fitting))
    one_file = len({each.place for each in fitting}) == 1 and len({target.name for target in targets}) == len(targets)
    return Match(targets, fitting[0].place == place, one_file and all(each.is_scene for each in fitting))
