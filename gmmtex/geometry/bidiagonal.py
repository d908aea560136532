"""Householder bidiagonalisation, one matrix in each lane: the bulk of both the distance and the logarithm.

A matrix of size n lives in a flat tile of `matrix_runs(n)` runs, and its entry (i, j) is the run
`entry(n, i, j)`. The rest of the tile is working room, and must start as zeros.
"""

from numba.extending import register_jitable

from gmmtex.arrays import Floats
from gmmtex.compiled import kernel
from gmmtex.lanes import Lanes, copysign, load, select, splat, sqrt, store


@register_jitable(forceinline=True)
def stride(n: int) -> int:
    """Odd, or a column's entries would compete for the same sets of the cache."""
    return n | 1


@register_jitable(forceinline=True)
def entry(n: int, i: int, j: int) -> int:
    return (i + 3) * stride(n) + j


@register_jitable(forceinline=True)
def matrix_runs(n: int) -> int:
    return entry(n, n, 0)


@kernel(_nrt=False)
def bidiagonalise(matrix: Floats, n: int, band: Floats) -> None:
    """A = U B Vᵀ with B upper bidiagonal. `band` gets B's 2n − 1 entries: B₀₀, B₀₁, B₁₁, B₁₂ and so on.

    U is the product of the reflections I + uuᵀ / (Bₖₖ uₖ), and each u is left in column k from row k down.
    Steps alternate between columns and rows. A step leaves its reflection pending, and the next step
    applies it in the same pass in which it takes its own dot products.
    """
    head, along, across = entry(n, 0, 0), stride(n), 1
    length, others = n, n - 1
    pending, found = entry(n, -1, 0), 0  # at first nothing is pending: row -1 is zero
    for step in range(2 * n - 1):
        previous, square = load(matrix, head - along), splat(0.0)
        for i in range(length):
            x = load(matrix, head + i * along) - load(matrix, pending + i) * previous
            store(matrix, head + i * along, x)
            square += x * x
        first = load(matrix, head)
        norm = copysign(sqrt(square), first)
        scale = select(square > 1e-290, 1 / (square + norm * first), 0.0)
        lines = head, along, across, length, pending, found
        for line in range(0, others - 3, 4):
            _reflect(matrix, lines, line, 4, norm, scale)
        if others & 2:
            _reflect(matrix, lines, others & ~3, 2, norm, scale)
        if others & 1:
            _reflect(matrix, lines, others - 1, 1, norm, scale)
        store(matrix, head, first + norm)
        store(band, step, -norm)
        head, along, across = head + across, across, along
        length, others = others, length - 1
        pending, found = found, stride(n) - found


@register_jitable(forceinline=True, _nrt=False)
def _reflect(
    matrix: Floats, lines: tuple[int, ...], line: int, count: int, norm: Lanes, scale: Lanes
) -> None:
    """Finish the pending reflection on `count` lines, and find how much of the new one each must take.

    `count` is a constant at each call, so its branches vanish and the sums stay in registers.
    """
    head, along, across, length, pending, found = lines
    start = head + (line + 1) * across
    v0 = load(matrix, start - along)
    v1 = load(matrix, start - along + across) if count > 1 else v0
    v2 = load(matrix, start - along + 2 * across) if count > 2 else v0
    v3 = load(matrix, start - along + 3 * across) if count > 2 else v0
    dot0 = dot1 = dot2 = dot3 = splat(0.0)
    for i in range(length):
        u, share, at = load(matrix, head + i * along), load(matrix, pending + i), start + i * along
        dot0 += u * _subtract(matrix, at, share, v0)
        if count > 1:
            dot1 += u * _subtract(matrix, at + across, share, v1)
        if count > 2:
            dot2 += u * _subtract(matrix, at + 2 * across, share, v2)
            dot3 += u * _subtract(matrix, at + 3 * across, share, v3)
    # The norm joins the vector only here, so the loop need not wait for the square root.
    store(matrix, found + line, (dot0 + norm * load(matrix, start)) * scale)
    if count > 1:
        store(matrix, found + line + 1, (dot1 + norm * load(matrix, start + across)) * scale)
    if count > 2:
        store(matrix, found + line + 2, (dot2 + norm * load(matrix, start + 2 * across)) * scale)
        store(matrix, found + line + 3, (dot3 + norm * load(matrix, start + 3 * across)) * scale)


@register_jitable(forceinline=True, _nrt=False)
def _subtract(matrix: Floats, at: int, x: Lanes, y: Lanes) -> Lanes:
    value = load(matrix, at) - x * y
    store(matrix, at, value)
    return value
