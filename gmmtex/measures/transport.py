"""Small transport problems by the million: one solver for exact and for relaxed marginals.

For costs c and a penalty λ > 0, the flows f ≥ 0 minimise ½‖row sums − α‖² + ½‖column sums − β‖² + λ⟨c, f⟩.
With λ = 0 the sums equal α and β, and f is the optimal transport.

In both cases the edges that carry flow form a forest over the rows and columns, and the solver is the network
simplex method on it. With λ > 0 each pivot is followed by the step of Lawson and Hanson's non-negative least
squares, which may split a tree; a later pivot may join two. Nodes are the rows and then the columns, and a
node's `flow` is that on the edge to its `parent`.
"""

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.compiled import kernel

ROOT = -1
ROUNDING = 1e-15


@kernel
def transport_costs(costs: Floats, supplies: Floats, demands: Floats, penalty: float) -> Floats:
    """⟨c, f⟩ for each pair, (N, M), from costs (N, K, M, K′), supplies α (N, K) and demands β (M, K′)."""
    count, rows, others, columns = costs.shape
    nodes = rows + columns
    cost, totals = np.empty((rows, columns)), np.empty((count, others))
    parent, order, waiting = np.empty(nodes, np.intp), np.empty(nodes, np.intp), np.empty(nodes, np.intp)
    mass, flow, potential, spare = np.empty(nodes), np.empty(nodes), np.empty(nodes), np.empty(nodes)
    for a in range(count):
        for b in range(others):
            for i in range(rows):
                mass[i] = supplies[a, i]
                for j in range(columns):
                    cost[i, j] = costs[a, i, b, j]
            for j in range(columns):
                mass[rows + j] = demands[b, j]
            totals[a, b] = np.nan
            if not np.isfinite(cost.sum()):
                continue
            _start(cost, mass, parent, flow, spare)
            for step in range(100 * nodes * nodes):
                _set_potentials(cost, parent, order, waiting, potential)
                if penalty and _relax(cost, mass, penalty, parent, order, waiting, potential, flow, spare):
                    continue
                # Taking the first edge that helps, not the best, breaks cycles among degenerate pivots.
                row, column = _entering_edge(cost, potential, penalty, step > 10 * nodes)
                if row == ROOT:
                    totals[a, b] = _total(cost, parent, flow)
                    break
                _pivot(row, rows + column, rows, parent, flow)
    return totals


@kernel(inline="always")
def _edge_cost(cost: Floats, node: int, other: int) -> float:
    return cost[min(node, other), max(node, other) - len(cost)]


@kernel(inline="always")
def _start(cost: Floats, mass: Floats, parent: Indices, flow: Floats, left: Floats) -> None:
    """A spanning tree that meets the marginals: fill the cheapest open edge, and close one of its ends."""
    rows, columns = cost.shape
    for node in range(rows + columns):
        parent[node], flow[node], left[node] = ROOT, 0.0, mass[node]
    open_rows, open_columns = rows, columns
    for _ in range(rows + columns - 1):
        least, row, column = np.inf, 0, rows
        for i in range(rows):
            if parent[i] == ROOT:
                for j in range(columns):
                    price = cost[i, j] if parent[rows + j] == ROOT else np.inf
                    if price < least:
                        least, row, column = price, i, rows + j
        amount = min(left[row], left[column])
        if open_columns == 1 or (open_rows > 1 and left[row] <= left[column]):
            parent[row], flow[row] = column, amount
            open_rows -= 1
        else:
            parent[column], flow[column] = row, amount
            open_columns -= 1
        left[row] -= amount
        left[column] -= amount


@kernel(inline="always")
def _set_potentials(cost: Floats, parent: Indices, order: Indices, path: Indices, potential: Floats) -> None:
    """Potentials whose sum over each edge of the forest is its cost, and an order with parents first."""
    for node in range(len(parent)):
        potential[node] = np.nan
    placed = 0
    for first in range(len(parent)):
        node, length = first, 0
        while node != ROOT and np.isnan(potential[node]):
            path[length] = node
            node, length = parent[node], length + 1
        for step in range(length - 1, -1, -1):
            node = order[placed] = path[step]
            above, placed = parent[node], placed + 1
            potential[node] = 0.0 if above == ROOT else _edge_cost(cost, node, above) - potential[above]


@kernel(inline="always")
def _relax(
    cost: Floats,
    mass: Floats,
    penalty: float,
    parent: Indices,
    order: Indices,
    size: Indices,
    potential: Floats,
    flow: Floats,
    best: Floats,
) -> bool:
    """Move toward the best flows on this forest; tell whether an edge ran dry on the way and was cut.

    The best flows leave each node short by λ times its potential, once each tree's potentials are shifted
    so that its rows send what its columns take.
    """
    _gather(mass, penalty, parent, order, potential, size, best)
    for node in order:
        above = parent[node]
        if above == ROOT:
            potential[node] = best[node] / (penalty * size[node])
        else:
            potential[node] = _edge_cost(cost, node, above) - potential[above]
    _gather(mass, penalty, parent, order, potential, size, best)
    share, dry = 1.0, ROOT
    for node in range(len(parent)):
        if parent[node] != ROOT and best[node] < 0 and flow[node] <= share * (flow[node] - best[node]):
            share, dry = flow[node] / (flow[node] - best[node]), node
    for node in range(len(parent)):
        flow[node] = max(0.0, (1 - share) * flow[node] + share * best[node])
    if dry != ROOT:
        parent[dry] = ROOT
    return dry != ROOT


@kernel(inline="always")
def _gather(
    mass: Floats,
    penalty: float,
    parent: Indices,
    order: Indices,
    potential: Floats,
    size: Indices,
    net: Floats,
) -> None:
    """From the leaves up: each subtree's size, and the flow it needs on the edge above it."""
    for node in range(len(parent)):
        size[node], net[node] = 1, mass[node] - penalty * potential[node]
    for place in range(len(parent) - 1, -1, -1):
        node = order[place]
        if parent[node] != ROOT:
            size[parent[node]] += size[node]
            net[parent[node]] -= net[node]


@kernel(inline="always")
def _entering_edge(cost: Floats, potential: Floats, penalty: float, take_first: bool) -> tuple[int, int]:
    """The row and column of the edge that lowers the objective fastest, or ROOT if none does beyond rounding."""
    rows, columns = cost.shape
    scale = 1 / penalty if penalty else 0.0
    for node in range(rows + columns):
        scale = max(scale, abs(potential[node]))
    least, row, column = -ROUNDING * (rows + columns) * scale, ROOT, ROOT
    for i in range(rows):
        for j in range(columns):
            reduced = cost[i, j] - potential[i] - potential[rows + j]
            if reduced < least and not (take_first and row != ROOT):
                least, row, column = reduced, i, j
    return row, column


@kernel(inline="always")
def _pivot(row: int, column: int, rows: int, parent: Indices, flow: Floats) -> None:
    """Add the edge between two nodes. If it closes a cycle, push flow round it until another edge is dry."""
    node, below, carried = row, ROOT, 0.0
    while node != ROOT:  # make `row` the root of its tree
        above, own = parent[node], flow[node]
        parent[node], flow[node] = below, carried
        node, below, carried = above, node, own
    node, amount, dry = column, np.inf, ROOT
    while parent[node] != ROOT:
        if node >= rows and flow[node] < amount:
            amount, dry = flow[node], node
        node = parent[node]
    if node == row:
        node = column
        while node != row:
            flow[node] += amount if node < rows else -amount
            node = parent[node]
        parent[dry], flow[row] = ROOT, amount
    parent[row] = column


@kernel(inline="always")
def _total(cost: Floats, parent: Indices, flow: Floats) -> float:
    total = 0.0
    for node in range(len(parent)):
        if parent[node] != ROOT:
            total += flow[node] * _edge_cost(cost, node, parent[node])
    return total
