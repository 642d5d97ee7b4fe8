"""Measuring: its accuracy on drawn strips, what the grader learns from them, and its speed on real images."""

import argparse
import csv
import os
import random
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from epith_core.grading.classifier import Example, Grader, fit
from epith_core.grading.suggestions import suggest
from epith_core.grading.validation import FOUR_TIERS, cross_validate
from epith_core.grading.verdict import figures
from epith_core.masks.files.classes import ClassRoles
from epith_core.scale import Scale
from epith_core.workspace.grading.file_measuring import measure_file
from tests.grading.strips import random_strip

DATA = Path(os.environ.get("EPITH_DATA", "../shared/data"))
FIRST_SEED = 10_000
"""Tests use the seeds below."""
STRIPS, RIDGED_STRIPS, MIXED_STRIPS, SHUFFLES = 100, 40, 60, 50


def strips() -> None:
    errors, bases, examples = [], 0, []
    for number in range(STRIPS):
        strip = random_strip(FIRST_SEED + number, grade=FOUR_TIERS[number % 4])
        if segments := strip.measured()[0].counted:
            errors += [abs(segment.chords_px[0] / strip.thickness - 1) for segment in segments]
            bases += all(map(strip.has_base_of, segments))
            examples.append(Example.of(str(number), strip.grade, segments, 1.0))
    print(f"{len(examples)} of {STRIPS} strips measured, in {len(errors)} segments; base right in {bases}")
    print(f"A segment's thickness is off by {np.median(errors):.1%} (median), {max(errors):.1%} (worst)")

    errors, bases = [], 0
    for seed in range(FIRST_SEED + STRIPS, FIRST_SEED + STRIPS + RIDGED_STRIPS):
        strip = random_strip(seed, round_ends=False)
        if segments := replace(strip, ridges=strip.thickness / 2).measured()[0].counted:
            errors.append(abs(np.mean([segment.chords_px[0] for segment in segments]) / strip.thickness - 1))
            bases += all(map(strip.has_base_of, segments))
    print(f"{len(errors)} of {RIDGED_STRIPS} ridged strips measured; base right in {bases}")
    print(f"A strip's mean thickness is off by {np.median(errors):.1%} (median), {max(errors):.1%} (worst)")

    validation = cross_validate(examples, FOUR_TIERS)
    print(figures(validation), "suggestions on:", validation.clearly_beats_guessing)
    mixed_strips(fit(examples, FOUR_TIERS))
    offered = 0
    for seed in range(SHUFFLES):
        others = random.Random(seed).sample(examples, len(examples))
        shuffled = [replace(each, grade=other.grade) for each, other in zip(examples, others, strict=True)]
        offered += cross_validate(shuffled, FOUR_TIERS).clearly_beats_guessing
    print(f"With shuffled grades, suggestions came on {offered} times in {SHUFFLES}")


def mixed_strips(grader: Grader) -> None:
    """Normal or CIN1, with a focus of CIN2 or CIN3 over 11% to 21% of the length. The grader saw none like them."""
    segments, worst, by_vote = [], 0, 0
    for seed in range(2 * FIRST_SEED, 2 * FIRST_SEED + MIXED_STRIPS):
        chance = random.Random(seed)
        start, grade = chance.uniform(-380, 200), chance.choice(FOUR_TIERS[2:])
        shape = {"length": 820, "radius": chance.choice([np.inf, 900, -900]), "degrees": chance.choice([0, 180])}
        focus = start, start + chance.uniform(90, 170), grade
        strip = random_strip(seed, (900, 360), grade=FOUR_TIERS[seed % 2], foci=(focus,), **shape)
        piece = strip.measured()[0]
        suggestion, whole = suggest(grader, [piece], 1.0), Example.of("", grade, piece.counted, 1.0)
        suggested = suggestion.by_segment if suggestion else {}
        drawn = {each.number: strip.grade_at(strip.place(*each.point_at(0.5))[0]) for each in piece.counted}
        segments += [suggested.get((piece.number, number)) == truth for number, truth in drawn.items()]
        worst += suggestion is not None and suggestion.grade == grade
        by_vote += grader.elected(grader.votes(whole.features), whole.lengths) == grade
    print(f"{MIXED_STRIPS} mixed strips: {np.mean(segments):.1%} of {len(segments)} segments get their grade")
    print(f"The focus's grade is suggested for {worst} strips, and wins a vote of all the segments in {by_vote}")


def pictures() -> None:
    """From the files to the measurements."""
    seconds, slowest = [], []
    for folder in sorted((DATA / "squamous").iterdir()):
        with (folder / "index.csv").open(encoding="utf-8") as index:
            for row in csv.DictReader(index):
                image, mask = folder / "images" / row["image"], (folder / "masks" / row["image"]).with_suffix(".png")
                started = time.perf_counter()
                measure_file(image, mask, Scale(float(row["microns_per_pixel"])), ClassRoles())
                seconds.append(time.perf_counter() - started)
                if seconds[-1] == max(seconds):
                    slowest = [str(image), "--mask", str(mask), "--mpp", row["microns_per_pixel"]]
    print(f"{len(seconds)} pictures: {np.median(seconds):.2f} s (median), {max(seconds):.2f} s (slowest)")
    print(f"`epith measure` on the slowest, with its start: {min(_command(slowest)[0] for _ in range(3)):.2f} s")


def slide(image: Path, mask: Path) -> None:
    seconds, most_bytes, output = _command([str(image), "--mask", str(mask)])
    pieces = Counter(row["piece"] for row in csv.DictReader(output.splitlines()))
    print(f"{pieces.total()} segments of {len(pieces)} pieces: {seconds:.1f} s, {most_bytes / 2**20:.0f} MiB")


def _command(arguments: list[str]) -> tuple[float, int, str]:
    """The seconds, the most memory seen, and the output of `epith measure`."""
    command = [sys.executable, "-c", "from epith_core.cli import main; main()", "measure", *arguments]
    started, most_bytes = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    while True:
        try:
            output = process.communicate(timeout=0.05)[0]
        except subprocess.TimeoutExpired:
            most_bytes = max(most_bytes, process.memory_info().rss)
            continue
        if process.returncode:
            raise SystemExit(f"`epith measure {' '.join(arguments)}` failed.")
        return time.perf_counter() - started, most_bytes, output


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    parts.add_parser("strips").set_defaults(run=strips)
    parts.add_parser("pictures").set_defaults(run=pictures)
    on_slide = parts.add_parser("slide")
    on_slide.add_argument("image", type=Path)
    on_slide.add_argument("mask", type=Path)
    on_slide.set_defaults(run=slide)
    options = vars(parser.parse_args())
    options.pop("run")(**options)
