"""Asks what an import's files leave open."""

import re
from collections import Counter
from dataclasses import replace

import streamlit as st

from epith_core.masks.files.classes import BLACK, EVERY_CLASS, WHITE, ClassRoles, Role, listed
from epith_core.masks.labels import Label
from epith_core.ui.widgets.text import counted, plain
from epith_core.workspace.importing.plan import Questions
from epith_core.workspace.importing.request import ImportRequest
from epith_core.workspace.importing.sheet_columns import Meaning

MOST_CLASSES_ASKED = 16
_IN_A_ROW = 4
_MEANINGS = {
    Meaning.IMAGE: "Image",
    Meaning.CASE: "Case",
    Meaning.GRADE: "Grade",
    Meaning.MICRONS: "µm per pixel",
    Meaning.OWN: "Keep as my own",
    Meaning.LEFT_OUT: "Leave out",
}


def ask_how_to_read(request: ImportRequest, questions: Questions, key: str) -> ImportRequest:
    """The request with the answers that decide which files and columns count."""
    with_predictions = questions.has_predictions and st.checkbox(
        "Take a model's uncorrected predictions as truths", key=f"import_predictions_{key}"
    )
    return replace(request, columns=_columns(questions, key), with_predictions=with_predictions)


def ask_about_classes(request: ImportRequest, questions: Questions, key: str) -> ImportRequest | None:
    """None while a class is still open."""
    roles = _roles(questions, key)
    return None if roles is None else replace(request, roles=roles)


def ask_about_masks(request: ImportRequest, questions: Questions, key: str) -> ImportRequest:
    unturned = questions.fit_both_ways and st.toggle(
        "The masks were drawn on the unturned pictures",
        help="Epith turns a picture as its camera recorded. Some programs, such as QuPath, do not.",
        key=f"import_unturned_{key}",
    )
    return replace(request, complete_by_file=_completeness(questions, key), unturned_masks=unturned)


def _columns(questions: Questions, key: str) -> dict[str, Meaning]:
    """Only what the user has changed."""
    taken = {column.heading: column.meaning for column in questions.columns}
    if not taken:
        return {}
    chosen = {}
    with st.expander("Change what the sheet's columns mean"):
        for place, (heading, meaning) in enumerate(taken.items()):
            if place % _IN_A_ROW == 0:
                columns = st.columns(_IN_A_ROW)
            chosen[heading] = columns[place % _IN_A_ROW].selectbox(
                plain(heading),
                _MEANINGS,
                list(_MEANINGS).index(meaning),
                _MEANINGS.__getitem__,
                key=f"import_column_{key}_{heading}",
            )
    return {heading: meaning for heading, meaning in chosen.items() if meaning != taken[heading]}


def _roles(questions: Questions, key: str) -> ClassRoles | None:
    assumed = ClassRoles().completed(questions.classes)
    counts = Counter(name for classes in questions.classes for name in classes)
    names = sorted(counts, key=lambda name: (len(name) if name.isdigit() else 99, name))
    unclear = assumed.undecided(names)
    if not unclear and set(names) <= {BLACK, WHITE, "1"}:
        if names:
            st.caption("In the masks, black is other tissue and the rest is epithelium. They will count as approved.")
        return assumed
    if len(names) > MOST_CLASSES_ASKED:
        return _pick_from_many(names, key)
    st.markdown("**What does each class mean?**")
    choices = [*(role for role in Role if questions.has_outlines or role not in (Role.REVIEWED, Role.LEFT_OUT)), *Label]
    usual = {name: assumed.label_of(name) or assumed.of(name) for name in names if name not in unclear}
    given = {}
    for place, name in enumerate(names):
        if place % _IN_A_ROW == 0:
            columns = st.columns(_IN_A_ROW)
        choice = columns[place % _IN_A_ROW].selectbox(
            f"{_label(name)} :gray[in {counted(counts[name], 'file')}]",
            choices,
            index=choices.index(usual[name]) if usual.get(name) in choices else None,
            placeholder="Choose",
            key=f"import_class_{key}_{name}",
        )
        if choice:
            given[name] = choice
    answers = _as_roles({name: choice for name, choice in given.items() if choice != usual.get(name)})
    chosen = _as_roles(given)
    unlabelled = {name: None for name, choice in given.items() if choice == Role.EPITHELIUM}
    roles = ClassRoles({**answers.completed(questions.classes).given, **chosen.given}, {**chosen.labels, **unlabelled})
    if still_open := roles.undecided(names):
        st.caption(f"Still to say: {plain(listed(still_open))}.")
        return None
    if len(given) < len(names):
        st.caption("Classes that you leave open count as other tissue.")
    return roles


def _as_roles(choices: dict[str, Role | Label]) -> ClassRoles:
    return ClassRoles(
        {name: choice for name, choice in choices.items() if isinstance(choice, Role)},
        {name: choice for name, choice in choices.items() if isinstance(choice, Label)},
    )


def _pick_from_many(names: list[str], key: str) -> ClassRoles | None:
    everything = f"All {len(names):,} classes, but for the background"
    chosen = st.multiselect(
        "Which classes are epithelium?",
        [EVERY_CLASS, *names],
        format_func=lambda name: everything if name == EVERY_CLASS else name,
        key=f"import_classes_{key}",
    )
    rest = {} if EVERY_CLASS in chosen else dict.fromkeys(ClassRoles().undecided(names), Role.OTHER)
    return ClassRoles(rest | dict.fromkeys(chosen, Role.EPITHELIUM)) if chosen else None


def _label(name: str) -> str:
    if re.fullmatch(r"#[0-9a-f]{6}", name):
        return f':color[■]{{foreground="{name}"}} {plain(name)}'
    return {BLACK: "Black (0)", WHITE: "White (255)"}.get(name) or plain(f"Value {name}" if name.isdigit() else name)


def _completeness(questions: Questions, key: str) -> dict[str, bool]:
    """Pictures' and slides' outlines are asked about apart, and any file can be an exception."""
    answers = {True: "Yes: the rest is other tissue", False: "No: the rest stays unknown"}
    complete: dict[str, bool] = {}
    for is_picture, noun in ((True, "picture"), (False, "slide")):
        files = [name for name, usual in questions.outlines_complete.items() if usual == is_picture]
        if not files:
            continue
        answer = st.radio(
            f"Do the outlines on the {counted(len(files), noun)} cover all the epithelium?",
            list(answers),
            index=int(not is_picture),
            format_func=answers.__getitem__,
            horizontal=True,
            help="Unknown areas neither train nor score. A file that marks its reviewed regions decides this itself.",
            key=f"import_complete_{key}_{noun}",
        )
        exceptions = st.multiselect("Except for", files, key=f"import_except_{key}_{noun}") if files[1:] else []
        complete |= {name: answer != (name in exceptions) for name in files}
    return complete
