"""Measurements and trained graders as JSON. Reading one runs no code."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from epith_core.errors import InputError
from epith_core.grading.classifier import FEATURE_COUNT, Grader
from epith_core.grading.grades import Grade
from epith_core.grading.measurements import MEASURING_VERSION, BasalEvidence, Piece, PieceStatus, Segment, Third
from epith_core.grading.validation import Validation
from epith_core.masks.labels import Label

GRADER_FORMAT = 1


@dataclass(frozen=True)
class Training:
    """The result of training a grader. There is a `grader` only if it clearly beat guessing."""

    trained_at: datetime
    validation: Validation
    grader: Grader | None
    cases: frozenset[str]
    """Marks, not names."""
    notices: tuple[str, ...]


def pieces_to_bytes(pieces: Sequence[Piece]) -> bytes:
    return _to_bytes([asdict(piece) for piece in pieces])


def pieces_from_bytes(stored: bytes) -> list[Piece]:
    return [_piece(**fields) for fields in json.loads(stored)]


def training_to_bytes(training: Training) -> bytes:
    fields = asdict(training) | {"trained_at": training.trained_at.isoformat(), "cases": sorted(training.cases)}
    return _to_bytes({"format": GRADER_FORMAT, "measuring_version": MEASURING_VERSION, **fields})


def training_from_file(path: Path) -> Training:
    try:
        stored = json.loads(path.read_bytes())
        if (stored["format"], stored["measuring_version"]) != (GRADER_FORMAT, MEASURING_VERSION):
            raise InputError(f"{path.name} was trained by another version of Epith. Train the CIN grader again.")
        return Training(
            datetime.fromisoformat(stored["trained_at"]),
            _validation(**stored["validation"]),
            stored["grader"] and _grader(**stored["grader"]),
            frozenset(stored["cases"]),
            tuple(stored["notices"]),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged. Train the CIN grader again.") from error


def with_marks_for_names(stored: bytes, mark: Callable[[str], str]) -> bytes:
    """Earlier releases listed a grader's cases as `case:NAME` or `image:HASH`. Marks have no colon."""
    fields = json.loads(stored)
    if not any(":" in case for case in fields["cases"]):
        return stored
    return _to_bytes(fields | {"cases": sorted(map(mark, fields["cases"]))})


def _to_bytes(fields: object) -> bytes:
    return json.dumps(fields, default=np.ndarray.tolist).encode()


def _piece(number: int, status: str, anchor: Any, outline: Any, axis: Any, segments: Any, **named: Any) -> Piece:
    return Piece(
        *(number, PieceStatus(status), tuple(anchor), np.array(outline), np.reshape(axis, (-1, 2))),
        segments=tuple(_segment(**fields) for fields in segments),
        basal_evidence=named["basal_evidence"] and BasalEvidence(named["basal_evidence"]),
        grade=named["grade"] and Grade(named["grade"]),
    )


def _segment(
    number: int, status: str, base: Any, surface: Any, axis: Any, length_px: float, label: str | None, **measures: Any
) -> Segment:
    measures["thirds"] = [Third(**fields) for fields in measures["thirds"]]
    numbers = {name: tuple(values) for name, values in measures.items()}
    return Segment(
        number,
        PieceStatus(status),
        np.array(base),
        np.array(surface),
        np.array(axis),
        length_px,
        **numbers,
        label=Label(label) if label else None,
    )


def _validation(scale: Any, confusion: Any, cases: Any, cases_won: int, cases_lost: int) -> Validation:
    square = np.array(confusion, np.int64).reshape(len(scale), len(scale))
    return Validation(tuple(map(Grade, scale)), square, tuple(cases), cases_won, cases_lost)


def _grader(grades: Any, means: Any, deviations: Any, coefficients: Any, intercepts: Any, ranges: Any) -> Grader:
    return Grader(
        tuple(map(Grade, grades)),
        np.array(means, np.float64).reshape(FEATURE_COUNT),
        np.array(deviations, np.float64).reshape(FEATURE_COUNT),
        np.array(coefficients, np.float64).reshape(len(grades), FEATURE_COUNT),
        np.array(intercepts, np.float64).reshape(len(grades)),
        np.array(ranges, np.float64).reshape(2, FEATURE_COUNT),
    )
