"""A cross-validation in words, for the screen and the command line."""

from epith_core.grading.validation import Validation


def figures(validation: Validation) -> dict[str, str]:
    if not validation.examples:
        return {}
    kappa = validation.weighted_kappa
    return {
        "Exact grade": f"{validation.exact_accuracy:.0%}",
        "Within one grade": f"{validation.within_one_accuracy:.0%}",
        "Normal, LSIL or HSIL": f"{validation.two_tier_accuracy:.0%}",
        "Weighted kappa": "undefined" if kappa is None else f"{kappa:.2f}",
        f"Always guessing {validation.commonest}": f"{validation.commonest_accuracy:.0%}",
    }


def verdict(validation: Validation) -> str:
    wanted = ", ".join(f"{count} {grade}" for grade, count in validation.cases_wanted.items())
    if not validation.clearly_beats_guessing:
        return (
            "Suggestions are off: the grader does not clearly beat always guessing the commonest grade. "
            f"Grade at least this many more cases, then train again: {wanted}."
        )
    shortage = f" It has seen few or no cases of some grades, and may miss them. Further cases wanted: {wanted}."
    return "Suggestions are on: the grader clearly beats always guessing the commonest grade." + shortage * bool(wanted)
