"""Small assignment problems by the million, where a call to SciPy costs more than a solution."""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.runtime.compiled import inlined, kernel

FREE = -1
_NOT_NEGATIVE = 2**31 - 1  # a mask that spares numba its test for negative indices


@kernel
def least_totals(costs: Floats) -> Floats:
    """The least total cost of assigning rows to columns, (P,), for finite costs (P, K, K); else NaN."""
    size, totals = costs.shape[1], np.empty(len(costs))
    owner, before, waiting = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    price, length = np.empty(size), np.empty(size)
    for problem in range(len(costs)):
        owner[:], price[:] = FREE, 0.0
        for row in range(size):
            _place(costs[problem], row, owner, price, length, before, waiting)
        totals[problem] = _total(costs[problem], owner, length)
    return totals


@inlined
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
            j = waiting[place] & _NOT_NEGATIVE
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


@inlined
def _total(cost: Floats, owner: Indices, terms: Floats) -> float:
    """Added from the smallest up, so that no relabelling changes the last bit."""
    total = 0.0
    for column in range(len(owner)):
        term = cost[owner[column], column]
        for place in range(column):
            terms[place], term = min(terms[place], term), max(terms[place], term)
        terms[column] = term
        for other in range(len(owner)):
            total += 0 * cost[column, other]  # NaN, unless the cost is finite
    for term in terms:
        total += term
    return total
