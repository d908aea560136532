"""From rows of a table to lanes, by transposing small squares in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gmmtex.arrays import Floats, Indices
from gmmtex.runtime.compiled import subroutine
from gmmtex.runtime.lane_types import DOUBLES, LANES, address, intrinsic, shuffle
from gmmtex.runtime.lanes import keep_loops_rolled

_SIDE = 4


@subroutine(_nrt=False)
def gather(table: Floats, rows: Indices, tile: Floats) -> None:
    """Fill a flat tile from a table (N, width): lane i gets the row `rows[i]`."""
    keep_loops_rolled()
    width = table.shape[1]
    if width >= _SIDE:
        _gather_squares(table, rows, tile)
    else:
        for lane in range(LANES):
            for column in range(width):
                tile[column * LANES + lane] = table[rows[lane], column]


@intrinsic
def _gather_squares(typing: Any, table: Any, rows: Any, tile: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        index, piece = ir.IntType(64), ir.VectorType(ir.DoubleType(), _SIDE)
        width = builder.extract_value(context.make_array(table)(context, builder, args[0]).shape, 1)
        last, sources = builder.sub(width, index(_SIDE)), []
        for lane in range(LANES):
            row = builder.load(address(context, builder, rows, args[1], index(lane), index))
            sources.append(address(context, builder, table, args[0], builder.mul(row, width), piece.element))
        with cgutils.for_range_slice(builder, index(0), width, index(_SIDE)) as (start, _):
            column = builder.select(builder.icmp_signed("<", start, last), start, last)
            run = builder.bitcast(
                address(context, builder, tile, args[2], column, DOUBLES), piece.as_pointer()
            )
            for lane in range(0, LANES, _SIDE):
                pieces = [
                    builder.load(builder.bitcast(builder.gep(source, [column]), piece.as_pointer()), align=8)
                    for source in sources[lane : lane + _SIDE]
                ]
                for offset, turned in enumerate(_transpose(builder, pieces)):
                    builder.store(
                        turned, builder.gep(run, [index((offset * LANES + lane) // _SIDE)]), align=8
                    )

    doubles = all(kind.dtype == types.float64 and kind.layout == "C" for kind in (table, tile))
    return (types.void(table, rows, tile), generate) if doubles and rows.dtype == types.int64 else None


def _transpose(builder: Any, pieces: list[Any]) -> list[Any]:
    for step in 1, 2:
        low = [_SIDE + j - step if j & step else j for j in range(_SIDE)]
        high = [j + step for j in low]
        pieces = [
            shuffle(builder, pieces[i & ~step], pieces[i | step], high if i & step else low)
            for i in range(_SIDE)
        ]
    return pieces
