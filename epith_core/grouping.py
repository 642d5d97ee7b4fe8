"""Small images are stored in groups, as a transaction costs more than a small image does."""

from collections.abc import Callable, Iterable, Iterator

MOST_IN_A_GROUP = 50
"""Few enough that a reviewer's stroke does not have to wait long for the database."""


def in_groups[Item](items: Iterable[Item], share_of: Callable[[Item], float] = lambda _item: 0) -> Iterator[list[Item]]:
    """In order. The shares in a group add up to at most 1, and an item with a larger share is alone."""
    group: list[Item] = []
    filled = 0.0
    for item in items:
        if group and (len(group) == MOST_IN_A_GROUP or filled + share_of(item) > 1):
            yield group
            group, filled = [], 0
        group.append(item)
        filled += share_of(item)
    if group:
        yield group
