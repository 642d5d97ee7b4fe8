"""Reads annotation XML as a stream, and keeps only what outlines need: 16 bytes a vertex."""

from array import array
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np

from epith_core.errors import InputError
from epith_core.limits import MAX_NESTING
from epith_core.masks.files.shapes import Points

_VERTICES = {"Vertex", "Coordinate"}
_KEPT = {"Annotation", "Region", "Attribute", "image", "track"}
_KEPT_ATTRIBUTES = {
    *("Id", "Name", "Type", "Text", "Value", "NegativeROA", "PartOfGroup"),
    *("name", "label", "width", "height", "points", "rotation", "rle", "left", "top"),
    *("xtl", "ytl", "xbr", "ybr", "cx", "cy", "rx", "ry"),
}


@dataclass(slots=True)
class Node:
    """An element. What lay inside a mere wrapper, such as `Regions`, belongs to the element around that."""

    tag: str
    attributes: dict[str, str]
    children: list[Node] = field(default_factory=list)
    coordinates: array[float] = field(default_factory=lambda: array("d"))
    orders: array[int] = field(default_factory=lambda: array("q"))

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default).strip()

    def all(self, tag: str) -> list[Node]:
        return [child for child in self.children if child.tag == tag]

    @property
    def points(self) -> Points:
        points = np.frombuffer(self.coordinates).reshape(-1, 2)
        return points[np.argsort(self.orders, kind="stable")] if len(self.orders) == len(points) else points


def read_tree(path: Path) -> Node:
    document = Node("", {})
    owners = [document]

    def start(tag: str, attributes: dict[str, str]) -> None:
        owner = owners[-1]
        if len(owners) > MAX_NESTING:
            raise InputError(f"{path.name} is nested more than {MAX_NESTING} levels deep, which no outline needs.")
        if tag in _VERTICES:
            _add_vertex(owner, attributes, path.name)
        elif tag in _KEPT or owner is document or (owner.tag == "image" and "label" in attributes):
            owner.children.append(Node(tag, {key: attributes[key] for key in _KEPT_ATTRIBUTES & attributes.keys()}))
            owner = owner.children[-1]
        owners.append(owner)

    def refuse_document_type(*_declaration: object) -> NoReturn:
        raise InputError(
            f"{path.name} has a document type (DTD), whose entities and defaults Epith never expands. "
            "Save the annotations again."
        )

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _tag: owners.pop()
    parser.StartDoctypeDeclHandler = refuse_document_type
    try:
        with path.open("rb") as file:
            for block in iter(partial(file.read, 1 << 18), b""):
                parser.Parse(block)
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"{path.name} is not valid XML ({error}). Save the annotations again.") from error
    return document.children[0]


def _add_vertex(owner: Node, attributes: dict[str, str], file_name: str) -> None:
    try:
        # ASAP and ImageScope write a decimal comma where the computer's language has one.
        owner.coordinates.extend((float(attributes["X"].replace(",", ".")), float(attributes["Y"].replace(",", "."))))
        if "Order" in attributes:
            owner.orders.append(int(attributes["Order"]))
    except (KeyError, ValueError, OverflowError) as error:
        raise InputError(f"{file_name} has a point whose place or order is missing, or is not a number.") from error
