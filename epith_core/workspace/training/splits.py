"""Train, validation and test, by case. A case gets its split when it first needs one, and keeps it."""

import hashlib
from collections.abc import Iterable
from typing import Literal, cast

from sqlalchemy import delete, exists, select

from epith_core.store.tables import CaseSplit, Image, Version
from epith_core.workspace.home import Workspace

Split = Literal["train", "validation", "test"]
# Dealt in turn rather than drawn by chance, so that a small workspace has its share of each.
ROTA: tuple[Split, ...] = (*("train",) * 4, "test", *("train",) * 4, "validation")


def case_key(case: str | None, content_hash: str) -> str:
    """What identifies an image's case. An image with no case counts as a case of its own."""
    return f"case:{case}" if case else f"image:{content_hash}"


def forget_cases_without_images(workspace: Workspace) -> None:
    """Those that were deleted, and the former names of others."""
    with workspace.database.write() as session:
        keys = {case_key(*row) for row in session.execute(select(Image.case, Image.content_hash))}
        for key in set(session.scalars(select(CaseSplit.case_key))) - keys:
            session.execute(delete(CaseSplit).filter_by(case_key=key))


def case_splits(workspace: Workspace, also: Iterable[Image] = ()) -> dict[int, Split]:
    """The split of each image that someone has approved, and `also` of these, by image id."""
    is_approved = exists().where(Version.image_id == Image.id, ~Version.withdrawn)
    wanted = {image.id for image in also}
    with workspace.unblinded.database.write() as session:
        images = session.execute(select(Image.id, Image.case, Image.content_hash, is_approved))
        keys = {id_: case_key(case, hashed) for id_, case, hashed, approved in images if approved or id_ in wanted}
        splits = dict(session.execute(select(CaseSplit.case_key, CaseSplit.split)).all())
        for key in sorted(set(keys.values()) - set(splits), key=lambda key: hashlib.sha256(key.encode()).digest()):
            splits[key] = ROTA[len(splits) % len(ROTA)]
            session.add(CaseSplit(case_key=key, split=splits[key]))
    return {image_id: cast(Split, splits[key]) for image_id, key in keys.items()}
