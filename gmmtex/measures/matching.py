"""Many small assignment problems, whose costs may be known only by lower bounds until they are needed."""

from collections.abc import Callable

import numpy as np
from numba.extending import register_jitable

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.compiled import kernel

FREE = -1


def least_totals(costs: Floats, refine: Callable[[Indices], Floats] | None = None) -> Floats:
    """The least total cost of assigning rows to columns, (P,), for costs (P, K, K).

    With `refine`, `costs` holds lower bounds, and `refine(entries)` gives the true costs at flat indices.
    Only entries of a best assignment are refined, in place, until a best assignment has only true costs.
    """
    problems, size, _ = costs.shape
    known, prices = np.full(costs.shape, refine is None), np.zeros((problems, size))
    owners, totals, unsolved = np.full((problems, size), FREE), np.empty(problems), np.arange(problems)
    while len(unsolved):
        unsolved, entries = _advance(costs, known, owners, prices, unsolved, totals)
        if refine and len(entries):
            costs.put(entries, refine(entries))
    return totals


@kernel
def _advance(
    costs: Floats, known: Bools, owners: Indices, prices: Floats, unsolved: Indices, totals: Floats
) -> tuple[Indices, Indices]:
    """Solve each problem as it stands, and give the problems and the entries that rest on a bound.

    Refining only raises costs, so the columns' prices stay valid, and only the refined rows need new places.
    """
    size = costs.shape[1]
    entries, left = np.empty(len(unsolved) * size, np.int64), np.empty(len(unsolved), np.int64)
    placed, lengths, before = np.empty(size, np.bool_), np.empty(size), np.empty(size, np.int64)
    waiting, n_entries, n_left = np.empty(size, np.int64), 0, 0
    for p in unsolved:
        cost, owner, start = costs[p], owners[p], n_entries
        placed[:] = False
        for row in owner:
            if row != FREE:
                placed[row] = True
        for row in range(size):
            if not placed[row]:
                _place(cost, row, owner, prices[p], lengths, before, waiting)
        for column in range(size):
            if not known[p, owner[column], column]:
                known[p, owner[column], column] = True
                entries[n_entries], owner[column] = (p * size + owner[column]) * size + column, FREE
                n_entries += 1
        if n_entries > start:
            left[n_left], n_left = p, n_left + 1
        else:
            totals[p] = _total(cost, owner, lengths)
    return left[:n_left], entries[:n_entries]


@register_jitable(forceinline=True, _nrt=False)
def _place(
    cost: Floats, row: int, owner: Indices, price: Floats, length: Floats, before: Indices, waiting: Indices
) -> None:
    """Give a row a column, along the shortest augmenting path (Dijkstra's search on the reduced costs)."""
    size = len(owner)
    for j in range(size):
        length[j], before[j], waiting[j] = np.inf, FREE, j
    column, mover, reached, open_columns = FREE, row, 0.0, size
    while mover != FREE:
        base = 0.0 if column == FREE else reached - (cost[mover, column] - price[column])
        reached, nearest = np.inf, 0
        for place in range(open_columns):
            j = np.uint64(waiting[place])
            through, old = base + (cost[mover, j] - price[j]), length[j]
            length[j], before[j] = (through, column) if through < old else (old, before[j])
            reached, nearest = (length[j], place) if length[j] < reached else (reached, nearest)
        open_columns -= 1
        column = waiting[nearest]
        waiting[nearest], waiting[open_columns], mover = waiting[open_columns], column, owner[column]
    for place in range(open_columns, size):
        price[waiting[place]] += length[waiting[place]] - reached
    while column != FREE:
        owner[column] = row if before[column] == FREE else owner[before[column]]
        column = before[column]


@register_jitable(forceinline=True, _nrt=False)
def _total(cost: Floats, owner: Indices, terms: Floats) -> float:
    """Added from the smallest up, so that no relabelling changes the last bit. NaN if any cost is."""
    total = 0.0
    for column in range(len(owner)):
        term = cost[owner[column], column]
        for place in range(column):
            terms[place], term = min(terms[place], term), max(terms[place], term)
        terms[column] = term
        for other in range(len(owner)):
            total += 0 * cost[column, other]
    for term in terms:
        total += term
    return total
