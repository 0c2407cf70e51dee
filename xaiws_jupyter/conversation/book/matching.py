"""Tells which saved cell is running, when the front end's id for it is new or missing."""

from collections.abc import Mapping, Set

from ...digests import nonce
from .saved import SavedNotebook, unnamed_id


def match_ids(
    saved: SavedNotebook, stamps: Mapping[str, int], before: Mapping[str, str], deleted: Set[str]
) -> dict[str, str]:
    """An unknown id whose source equals an unclaimed saved cell's is that cell.

    `stamps` has every id that the front end has named, and `before` is the last result.
    """
    cells = saved.cells
    matched = {
        id: cell
        for id, cell in before.items()
        if id not in cells and cell in cells and cell not in stamps
    }
    claimed = {*(stamps.keys() & cells.keys()), *deleted, *matched.values()}
    for id in [id for id in stamps if id not in cells and id not in matched and id not in deleted]:
        twins = (twin.id for twin in saved.by_stamp.get(stamps[id], ()))
        if cell := next((twin for twin in twins if twin not in claimed), None):
            matched[id] = cell
            claimed.add(cell)
    return matched


def match_in_sequence(saved: SavedNotebook, stamp: int, ran: Set[str]) -> str:
    """In a headless run, it is the first cell with this source that has not run."""
    unrun = (twin.id for twin in saved.by_stamp.get(stamp, ()) if twin.id not in ran)
    return next(unrun, f"run-{nonce()}")


def match_nearest(saved: SavedNotebook, stamp: int, ran: Set[str], last_index: int) -> str:
    """For a person, it is the next cell with this source below the one that ran last."""
    twins, made_up = saved.by_stamp.get(stamp), unnamed_id(stamp)
    if not twins or (made_up in ran and made_up not in saved.cells):
        return made_up
    return next((twin for twin in twins if twin.index > last_index), twins[-1]).id
