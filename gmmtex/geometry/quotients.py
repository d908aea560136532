"""M = A⁻¹B and its inverse for a pair of blocks in each lane, and the two matrices made of them.

A triangle of size n has its entry (i, j) at the run `lower(i, j)`. Rows go in twos, r and s, so a spare
row n follows, which may hold anything. All work is in place, or the tiles would overflow the L1 cache.
"""

from gmmtex.arrays import Floats
from gmmtex.geometry.bidiagonal import Several, entry
from gmmtex.geometry.factors import lower
from gmmtex.runtime.compiled import inlined, subroutine
from gmmtex.runtime.lanes import Lanes, keep_loops_rolled, load, splat, store


@subroutine(_nrt=False)
def substitute(a: Floats, b: Floats, n: int) -> None:
    """Turn packed blocks into X = A⁻¹(B − A) = M − I and Y = B⁻¹(B − A) = I − M⁻¹.

    Column 0 comes to the other block's √π times the solution for the difference of the means. The means
    enter in no other way, so a large shared offset costs no digits.
    """
    keep_loops_rolled()
    root_a, root_b = load(a, 0), load(b, 0)
    for i in range(0, n, 2):
        r, s = lower(i, 0), lower(i + 1, 0)
        of_a = 1 / load(a, r + i), load(a, s + i), 1 / load(a, s + i + 1)
        of_b = 1 / load(b, r + i), load(b, s + i), 1 / load(b, s + i + 1)
        for j in range(0, i, 2):
            gaps = _gap(a, b, r + j), _gap(a, b, r + j + 1), _gap(a, b, s + j), _gap(a, b, s + j + 1)
            x, y, at = _begin(a, i, j, gaps, root_b), _begin(b, i, j, gaps, root_a), lower(j, j)
            for k in range(j + 1, i):
                at += k
                x = _add_outer(x, -load(a, r + k), -load(a, s + k), load(a, at), load(a, at + 1))
                y = _add_outer(y, -load(b, r + k), -load(b, s + k), load(b, at), load(b, at + 1))
            _finish(a, i, j, x, of_a)
            _finish(b, i, j, y, of_b)
        corner = _gap(a, b, r + i), _gap(a, b, s + i), _gap(a, b, s + i + 1)
        _solve_corner(a, i, corner, of_a, root_b)
        _solve_corner(b, i, corner, of_b, root_a)


@inlined
def _gap(a: Floats, b: Floats, at: int) -> Lanes:
    return load(b, at) - load(a, at)


@inlined
def _begin(x: Floats, i: int, j: int, gaps: Several, root: Lanes) -> Several:
    """The square from (i, j) after row j's terms. Above it x is solved, and the rest is still the block."""
    (r0, r1, s0, s1), solved = gaps, load(x, lower(j, j))
    if j == 0:
        return r0 * root, r1, s0 * root, s1
    return r0 - load(x, lower(i, j)) * solved, r1, s0 - load(x, lower(i + 1, j)) * solved, s1


@inlined
def _finish(x: Floats, i: int, j: int, square: Several, own: Several) -> None:
    (r0, r1, s0, s1), (over_r, link, over_s) = square, own
    r0, r1 = r0 * over_r, r1 * over_r
    _store_square(x, i, j, (r0, r1, (s0 - link * r0) * over_s, (s1 - link * r1) * over_s))


@inlined
def _add_outer(square: Several, in_r: Lanes, in_s: Lanes, x0: Lanes, x1: Lanes) -> Several:
    r0, r1, s0, s1 = square
    return r0 + in_r * x0, r1 + in_r * x1, s0 + in_s * x0, s1 + in_s * x1


@inlined
def _solve_corner(x: Floats, i: int, gaps: Several, own: Several, root: Lanes) -> None:
    (r0, s0, s1), (over_r, link, over_s) = gaps, own
    store(x, lower(i, i), r0 * over_r)
    store(x, lower(i + 1, i), (s0 - link * (r0 * over_r) if i else s0 * root) * over_s)
    store(x, lower(i + 1, i + 1), s1 * over_s)


@inlined
def _store_square(x: Floats, i: int, j: int, square: Several) -> None:
    store(x, lower(i, j), square[0])
    store(x, lower(i, j + 1), square[1])
    store(x, lower(i + 1, j), square[2])
    store(x, lower(i + 1, j + 1), square[3])


@subroutine(_nrt=False)
def form_difference(x: Floats, y: Floats, n: int, g: Floats) -> None:
    """G = X + Yᵀ = M − M⁻ᵀ, for `bidiagonalise`."""
    keep_loops_rolled()
    for i in range(n):
        for j in range(i):
            store(g, entry(n, i, j), load(x, lower(i, j)))
            store(g, entry(n, j, i), load(y, lower(i, j)))
        store(g, entry(n, i, i), load(x, lower(i, i)) + load(y, lower(i, i)))


@subroutine(_nrt=False)
def form_gram(x: Floats, y: Floats, n: int) -> None:
    """Turn Y into GGᵀ = MMᵀ + M⁻ᵀM⁻¹ − 2I, for `tridiagonalise`."""
    keep_loops_rolled()
    for i in range(n):
        store(x, lower(i, i), load(x, lower(i, i)) + 1)
        store(y, lower(i, i), load(y, lower(i, i)) - 1)
    for i in range(0, n, 2):
        r, s = lower(i, 0), lower(i + 1, 0)
        for j in range(0, i, 2):
            m, inverse = load(x, lower(j + 1, j + 1)), load(y, r + i)
            r0, r1 = inverse * load(y, r + j), inverse * load(y, r + j + 1) + m * load(x, r + j + 1)
            _store_square(y, i, j, _add_products(x, y, n, i, j, (r0, r1, splat(0.0), m * load(x, s + j + 1))))
        m, inverse = load(x, s + i + 1), load(y, r + i)
        r0, _, s0, s1 = _add_products(x, y, n, i, i, (inverse * inverse - 2, m, splat(0.0), m * m - 2))
        store(y, r + i, r0)
        store(y, s + i, s0)
        store(y, s + i + 1, s1)


@inlined
def _add_products(x: Floats, y: Floats, n: int, i: int, j: int, square: Several) -> Several:
    """Add the terms of XXᵀ + YᵀY that all four entries from (i, j) have."""
    r, s, above, below = lower(i, 0), lower(i + 1, 0), lower(j, 0), lower(j + 1, 0)
    for k in range(j + 1):
        square = _add_outer(square, load(x, r + k), load(x, s + k), load(x, above + k), load(x, below + k))
    for k in range(i + 1, n):
        r += k
        square = _add_outer(square, load(y, r + i), load(y, r + i + 1), load(y, r + j), load(y, r + j + 1))
    return square
