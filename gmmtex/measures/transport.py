"""Small transport problems by the million: one solver for exact and for relaxed marginals.

For costs c and a penalty λ > 0, the flows f ≥ 0 minimise ½‖row sums − α‖² + ½‖column sums − β‖² + λ⟨c, f⟩.
With λ = 0 the sums equal α and β, and f is the optimal transport.

In both cases the edges that carry flow form a forest over the rows and columns, and the solver is the network
simplex method on it. With λ > 0 each pivot is followed by the step of Lawson and Hanson's non-negative least
squares, which may split a tree; a later pivot may join two.
"""

from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.runtime.compiled import inlined, kernel
from gmmtex.runtime.lanes import LANES, load, minimum, scratch, select, splat, store

NONE = -1
ROUNDING = 1e-15


class Forest(NamedTuple):
    """One problem and its state. The nodes are the rows, then the columns."""

    cost: Floats
    """(K, K′ rounded up to whole lanes)."""
    mass: Floats
    parent: Indices
    flow: Floats
    """On the edge from each node to its parent."""
    potential: Floats
    """The two at the ends of an edge sum to its cost."""
    order: Indices
    """The nodes, parents first."""
    counts: Indices
    amounts: Floats
    found: Floats
    """The last three are working room."""


@kernel
def transport_costs(
    costs: Floats, supplies: Floats, demands: Floats, penalty: float, patience: int = 10
) -> Floats:
    """⟨c, f⟩ for each pair, (N, M), from costs (N, K, M, K′), supplies α (N, K) and demands β (M, K′).

    After `patience` steps per node, Bland's rule takes over: it is slow, but cannot cycle.
    The result is NaN where a cost is not finite.
    """
    count, rows, others, columns = costs.shape
    nodes, width = rows + columns, -(-columns // LANES) * LANES
    reals, whole = np.zeros((4, rows + width)), np.zeros((3, nodes), np.intp)
    cost, totals = np.zeros((rows, width)), np.full((count, others), np.nan)
    forest = Forest(cost, reals[0], whole[0], reals[1], reals[2], whole[1], whole[2], reals[3], scratch(2))
    for a, b in np.ndindex(totals.shape):
        checksum = 0.0
        for i in range(rows):
            forest.mass[i] = supplies[a, i]
            for j in range(columns):
                cost[i, j] = costs[a, i, b, j]
                checksum += cost[i, j]
        for j in range(columns):
            forest.mass[rows + j] = demands[b, j]
        if np.isfinite(checksum):
            totals[a, b] = _solve(forest, penalty, patience)
    return totals


@inlined
def _solve(forest: Forest, penalty: float, patience: int) -> float:
    nodes = len(forest.parent)
    _start(forest)
    for step in range(100 * nodes * nodes):
        _set_potentials(forest)
        if penalty and _relax(forest, penalty):
            continue
        scale = 1 / penalty if penalty else 0.0
        for node in range(nodes):
            scale = max(scale, abs(forest.potential[node]))
        limit = -ROUNDING * nodes * scale
        row, column = _cheapest_edge(forest, limit) if step < patience * nodes else _first_edge(forest, limit)
        if row == NONE:
            return _total(forest)
        _pivot(forest, row, column)
    return np.nan


@inlined
def _cheapest_edge(forest: Forest, limit: float) -> tuple[int, int]:
    """The ends of the edge whose cost less their potentials is least; NONE unless that is below `limit`."""
    (rows, width), row, column = forest.cost.shape, NONE, NONE
    for first in range(0, width, LANES):
        least, where, taken = splat(np.inf), splat(0.0), load(forest.potential[rows + first :], 0)
        for i in range(rows):
            reduced = load(forest.cost, (i * width + first) // LANES) - forest.potential[i] - taken
            least, where = minimum(reduced, least), select(reduced < least, i, where)
        store(forest.found, 0, least)
        store(forest.found, 1, where)
        for j in range(min(LANES, len(forest.parent) - rows - first)):
            if forest.found[j] < limit:
                limit, row, column = forest.found[j], int(forest.found[LANES + j]), rows + first + j
    return row, column


@inlined
def _first_edge(forest: Forest, limit: float) -> tuple[int, int]:
    rows = len(forest.cost)
    for row in range(rows):
        for column in range(rows, len(forest.parent)):
            if forest.cost[row, column - rows] - forest.potential[row] - forest.potential[column] < limit:
                return row, column
    return NONE, NONE


@inlined
def _cost_to_parent(forest: Forest, node: int) -> float:
    above = forest.parent[node]
    return forest.cost[np.uintp(min(node, above)), np.uintp(max(node, above) - len(forest.cost))]


@inlined
def _start(forest: Forest) -> None:
    """A spanning tree that meets the marginals: fill the cheapest open edge, and close one of its ends."""
    left, nodes = forest.amounts, len(forest.parent)
    for node in range(nodes):
        forest.parent[node], forest.flow[node], forest.potential[node] = NONE, 0.0, 0.0
        left[node] = forest.mass[node]
    open_rows = len(forest.cost)
    for open_nodes in range(nodes, 1, -1):
        row, column = _cheapest_edge(forest, np.inf)
        amount = min(left[row], left[column])
        close_row = open_rows == open_nodes - 1 or (open_rows > 1 and left[row] <= left[column])
        closed, other = (row, column) if close_row else (column, row)
        forest.parent[closed], forest.flow[closed], forest.potential[closed] = other, amount, -np.inf
        left[other] -= amount
        open_rows -= close_row


@inlined
def _set_potentials(forest: Forest) -> None:
    """Set `order`, and potentials that are 0 at each root."""
    parent, potential, path = forest.parent, forest.potential, forest.counts
    for node in range(len(parent)):
        potential[node] = np.nan
    placed = 0
    for first in range(len(parent)):
        node, length = first, 0
        while node != NONE and np.isnan(potential[node]):
            path[length] = node
            node, length = parent[node], length + 1
        for step in range(length - 1, -1, -1):
            node = forest.order[placed] = path[step]
            above, placed = parent[node], placed + 1
            potential[node] = 0.0 if above == NONE else _cost_to_parent(forest, node) - potential[above]


@inlined
def _relax(forest: Forest, penalty: float) -> bool:
    """Move toward the best flows on this forest; tell whether an edge ran dry on the way and was cut.

    The best flows leave each node short by λ times its potential, once each tree's potentials are shifted
    so that its rows send what its columns take.
    """
    parent, flow, potential, best = forest.parent, forest.flow, forest.potential, forest.amounts
    _gather(forest, penalty)
    for node in forest.order:
        if parent[node] == NONE:
            potential[node] = best[node] / (penalty * forest.counts[node])
        else:
            potential[node] = _cost_to_parent(forest, node) - potential[parent[node]]
    _gather(forest, penalty)
    share, dry = 1.0, NONE
    for node in range(len(parent)):
        if parent[node] != NONE and best[node] < 0 and flow[node] <= share * (flow[node] - best[node]):
            share, dry = flow[node] / (flow[node] - best[node]), node
    for node in range(len(parent)):
        flow[node] = max(0.0, (1 - share) * flow[node] + share * best[node])
    if dry != NONE:
        parent[dry] = NONE
    return dry != NONE


@inlined
def _gather(forest: Forest, penalty: float) -> None:
    """From the leaves up: each subtree's size, in `counts`, and the flow it needs, in `amounts`."""
    parent, size, need = forest.parent, forest.counts, forest.amounts
    for node in range(len(parent)):
        size[node], need[node] = 1, forest.mass[node] - penalty * forest.potential[node]
    for place in range(len(parent) - 1, -1, -1):
        node = forest.order[place]
        if parent[node] != NONE:
            size[parent[node]] += size[node]
            need[parent[node]] -= need[node]


@inlined
def _pivot(forest: Forest, row: int, column: int) -> None:
    """Add an edge. If it closes a cycle, push flow round that until another edge is dry, and cut it."""
    parent, flow, rows = forest.parent, forest.flow, len(forest.cost)
    node, below, carried = row, NONE, 0.0
    while node != NONE:  # make `row` the root of its tree
        above, own = parent[node], flow[node]
        parent[node], flow[node] = below, carried
        node, below, carried = above, node, own
    node, dry = column, (np.inf, NONE, NONE)
    while parent[node] != NONE:
        if node >= rows:
            edge = flow[node], parent[node], node
            dry = edge if edge < dry else dry
        node = parent[node]
    if node == row:
        node, (amount, _, cut) = column, dry
        while node != row:
            flow[node] += amount if node < rows else -amount
            node = parent[node]
        parent[cut], flow[row] = NONE, amount
    parent[row] = column


@inlined
def _total(forest: Forest) -> float:
    total = 0.0
    for node in range(len(forest.parent)):
        if forest.parent[node] != NONE:
            total += forest.flow[node] * _cost_to_parent(forest, node)
    return total
