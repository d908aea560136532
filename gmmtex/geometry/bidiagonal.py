"""Householder bidiagonalisation, one matrix in each lane: for the logarithm and for hard distances.

A matrix of size n lives in a flat tile of `matrix_runs(n)` runs, and its entry (i, j) is the run
`entry(n, i, j)`. The rest of the tile is a margin. Row −1 and column −1 must be zero; row n and column n
may hold anything.
"""

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import inlined, subroutine
from gmmtex.runtime.lanes import Lanes, copysign, keep_loops_rolled, load, select, splat, sqrt, store

Several = tuple[Lanes, ...]
_X, _Y = -3, -2  # rows of the margin that hold the vectors x and y


@inlined
def stride(n: int) -> int:
    """Odd, or a column's entries would compete for the same sets of the cache."""
    return (n + 1) | 1


@inlined
def entry(n: int, i: int, j: int) -> int:
    return (i + 3) * stride(n) + j + 1


@inlined
def matrix_runs(n: int) -> int:
    return entry(n, n + 3, 0)


@subroutine(_nrt=False)
def bidiagonalise(matrix: Floats, n: int, band: Floats) -> None:
    """A = U B Vᵀ with B upper bidiagonal. `band` gets B's 2n − 1 entries: B₀₀, B₀₁, B₁₁, B₁₂ and so on.

    U is the product of the reflections I + uuᵀ / (Bₖₖ uₖ), and each u is left in column k from row k down.

    Stores are the scarce resource, so a step writes the matrix once. It only notes its two reflections, as
    the update A − uyᵀ − xvᵀ, and the next step applies that while it takes its own dot products.
    """
    keep_loops_rolled()
    square = splat(0.0)
    for i in range(n):
        value = load(matrix, entry(n, i, 0))
        square += value * value
        store(matrix, entry(n, _X, i), splat(0.0))
        store(matrix, entry(n, _Y, i), splat(0.0))
    for k in range(n):
        first, sums, rest = load(matrix, entry(n, k, k)), (splat(0.0), splat(0.0)), n - k - 1
        norm, scale = reflection(square, first)
        left = first + norm, scale
        for j in range(k + 1, n - 2, 3):
            sums = _reflect_columns(matrix, n, k, j, 3, left, sums)
        if rest % 3 == 2:
            sums = _reflect_columns(matrix, n, k, n - 2, 2, left, sums)
        if rest % 3 == 1:
            sums = _reflect_columns(matrix, n, k, n - 1, 1, left, sums)
        store(matrix, entry(n, k, k), first + norm)
        store(band, 2 * k, -norm)
        if rest:
            norm, square = _reflect_rows(matrix, n, k, sums)
            store(band, 2 * k + 1, -norm)


@inlined
def reflection(square: Lanes, first: Lanes) -> tuple[Lanes, Lanes]:
    """A vector's norm, signed so that adding it to the first entry cannot cancel, and 2 / ‖that sum‖²."""
    norm = copysign(sqrt(square), first)
    return norm, select(square > 1e-290, 1 / (square + norm * first), 0.0)


@inlined
def _update(matrix: Floats, at: int, u: Lanes, y: Lanes, x: Lanes, v: Lanes) -> Lanes:
    value = load(matrix, at) - u * y - x * v
    store(matrix, at, value)
    return value


@inlined
def _reflect_columns(
    matrix: Floats, n: int, k: int, j: int, count: int, left: Several, sums: Several
) -> Several:
    """Apply the noted update to `count` columns from j on, and find their entries of the new y and v.

    `count` is a constant at each call, so its branches vanish and the dot products stay in registers.
    """
    y, v = entry(n, _Y, j), entry(n, k - 1, j)
    y0, y1, y2 = load(matrix, y), load(matrix, y + 1), load(matrix, y + 2)
    v0, v1, v2 = load(matrix, v), load(matrix, v + 1), load(matrix, v + 2)
    dot0 = dot1 = dot2 = splat(0.0)
    for i in range(k + 1, n):
        at, x = entry(n, i, j), load(matrix, entry(n, _X, i))
        old_u, new_u = load(matrix, entry(n, i, k - 1)), load(matrix, entry(n, i, k))
        dot0 += new_u * _update(matrix, at, old_u, y0, x, v0)
        if count > 1:
            dot1 += new_u * _update(matrix, at + 1, old_u, y1, x, v1)
        if count > 2:
            dot2 += new_u * _update(matrix, at + 2, old_u, y2, x, v2)
    top, old_u, x = entry(n, k, j), load(matrix, entry(n, k, k - 1)), load(matrix, entry(n, _X, k))
    sums = _finish_column(matrix, top, y, old_u * y0 + x * v0, dot0, left, sums)
    if count > 1:
        sums = _finish_column(matrix, top + 1, y + 1, old_u * y1 + x * v1, dot1, left, sums)
    if count > 2:
        sums = _finish_column(matrix, top + 2, y + 2, old_u * y2 + x * v2, dot2, left, sums)
    return sums


@inlined
def _finish_column(
    matrix: Floats, top: int, y_at: int, update: Lanes, dot: Lanes, left: Several, sums: Several
) -> Several:
    """Adds to the sums v·v and v·y. u's first entry joins only here, so no loop waits for a square root."""
    (head, scale), value = left, load(matrix, top) - update
    y = (dot + head * value) * scale
    v = value - head * y
    store(matrix, y_at, y)
    store(matrix, top, v)
    return sums[0] + v * v, sums[1] + v * y


@inlined
def _reflect_rows(matrix: Floats, n: int, k: int, sums: Several) -> tuple[Lanes, Lanes]:
    """Find x and update column k + 1. Returns row k's signed norm and that column's squared norm."""
    first, y, down = load(matrix, entry(n, k, k + 1)), load(matrix, entry(n, _Y, k + 1)), stride(n)
    norm, scale = reflection(sums[0], first)
    right, square = (first + norm, scale, y, sums[1] + norm * y), splat(0.0)
    for i in range(k + 1, n, 4):  # the last group may reach into the margin
        dot0 = dot1 = dot2 = dot3 = splat(0.0)
        for j in range(k + 2, n):
            at, v = entry(n, i, j), load(matrix, entry(n, k, j))
            dot0, dot1 = dot0 + v * load(matrix, at), dot1 + v * load(matrix, at + down)
            dot2, dot3 = dot2 + v * load(matrix, at + 2 * down), dot3 + v * load(matrix, at + 3 * down)
        square = _finish_row(matrix, n, k, i, dot0, right, square)
        square = _finish_row(matrix, n, k, i + 1, dot1, right, square)
        square = _finish_row(matrix, n, k, i + 2, dot2, right, square)
        square = _finish_row(matrix, n, k, i + 3, dot3, right, square)
    store(matrix, entry(n, k, k + 1), first + norm)
    return norm, square


@inlined
def _finish_row(matrix: Floats, n: int, k: int, i: int, dot: Lanes, right: Several, square: Lanes) -> Lanes:
    if i >= n:
        return square
    head, scale, y, overlap = right
    at, u = entry(n, i, k + 1), load(matrix, entry(n, i, k))
    x = (dot + head * load(matrix, at) - overlap * u) * scale
    value = _update(matrix, at, u, y, x, head)
    store(matrix, entry(n, _X, i), x)
    return square + value * value
