"""TIFF files: which planes make a picture, and what their samples mean."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffFileError

from gmmtex.errors import InputError
from gmmtex.images.page import Page, Values, check_area, page_of, upright
from gmmtex.limits import IMAGE_BYTES

NOT_PICTURES = {"Thumbnail", "Label", "Macro", "Map", "Overview"}  # what slide scanners add
MOST_UNTAGGED_BANDS = 15
GREY = {PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK}
PLAIN = GREY | {PHOTOMETRIC[name] for name in ("RGB", "PALETTE", "SEPARATED", "CFA", "LINEAR_RAW")}


def tiff_pages(path: Path, start: int, indices: bool) -> Iterator[Page]:
    """A page for each depth, time and position, with all of its channels."""
    with TiffFile(path) as whole:
        # Some metadata describes planes in other files. Those are read in their own right.
        spans_files = whole.is_ome and any(s.is_multifile or None in s.pages for s in whole.series)
        with TiffFile(path, is_ome=False, is_mmstack=False) if spans_files else whole as file:
            _check_complete(file)
            planes = heapq.merge(*map(_placed_readers, _pictures(file)), key=itemgetter(0))
            for _, tags, read in islice(planes, start, None):
                yield _interpret(read(), tags, indices)


def _check_complete(file: TiffFile) -> None:
    """tifffile would give the pages before a cut as if they were all."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    following = np.frombuffer(file.filehandle.read(file.tiff.offsetsize), file.tiff.offsetformat)
    if not file.pages or following.sum() >= file.filehandle.size - 8:
        raise TiffFileError("a page is missing")


def _pictures(file: TiffFile) -> list[Any]:
    extra = [s.name in NOT_PICTURES or s.keyframe.is_reduced or s.keyframe.is_mask for s in file.series]
    return [series for series, is_extra in zip(file.series, extra, strict=True) if all(extra) or not is_extra]


def _placed_readers(series: Any) -> Iterator[tuple[tuple[int, ...], Any, Callable[[], Values]]]:
    """With each picture's place in the file, where tifffile has only gathered pages of one size."""
    for number, read in enumerate(_readers(series)):
        place = series[min(number, len(series) - 1)].treeindex if series.kind == "generic" else ()
        yield place, series.keyframe, read


def _readers(series: Any) -> Iterator[Callable[[], Values]]:
    """For each picture in the series, a function that decodes it as (height, width, channels)."""
    axes, shape, plane = series.axes, series.shape, series.keyframe.shape
    if axes.endswith("QYX") and shape[-1] <= MOST_UNTAGGED_BANDS < min(shape[-3:-1]):
        axes = axes[:-3] + "YXS"  # an array with its bands last, saved as many narrow pages
    sizes = dict(zip(axes, shape, strict=True))
    check_area(sizes["Y"], sizes["X"])
    order = [*(i for i, axis in enumerate(axes) if axis not in "YXCS"), axes.index("Y"), axes.index("X")]
    order += [i for i, axis in enumerate(axes) if axis in "CS"]
    stack = [n for axis, n in zip(axes, shape, strict=True) if axis not in "YXCS"]
    inner = len(shape) - len(plane)
    by_plane = axes == series.axes and shape[inner:] == plane and len(series) == math.prod(shape[:inner])
    by_plane = by_plane and set(axes[inner:]) <= set("YXS")
    if series.nbytes > IMAGE_BYTES * (math.prod(stack) if by_plane else 1):
        raise InputError(f"it unpacks to more than {IMAGE_BYTES // 10**9} GB; crop it or scale it down")
    if not by_plane:
        values = series.asarray(maxworkers=1).reshape(shape).transpose(order)
        for picture in values.reshape(math.prod(stack), sizes["Y"], sizes["X"], -1):
            yield picture.view
        return
    numbers = np.arange(len(series)).reshape(shape[:inner]).transpose([i for i in order if i < inner])
    for channels in numbers.reshape(math.prod(stack), -1).tolist():
        yield partial(_read_planes, series, channels)


def _read_planes(series: Any, numbers: list[int]) -> Values:
    planes = [np.atleast_3d(_decode(series[number])) for number in numbers]
    return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=2)


def _decode(plane: Any) -> Values:
    tags = plane.keyframe
    if _needs_libtiff(tags):
        content = Path(plane.parent.filehandle.path).read_bytes()
        return imagecodecs.tiff_decode(content, plane.index, asrgb=True)[..., :3]
    values = plane.asarray(maxworkers=1)
    return np.moveaxis(values, 0, -1) if tags.axes == "SYX" else values


def _needs_libtiff(tags: Any) -> bool:
    """tifffile converts no colour model, such as Lab, but for the YCbCr within a JPEG."""
    if tags.photometric == PHOTOMETRIC.YCBCR:
        return tags.compression != COMPRESSION.JPEG and "2000" not in COMPRESSION(tags.compression).name
    return tags.photometric not in PLAIN or tags.compression in (COMPRESSION.OJPEG, COMPRESSION.THUNDERSCAN)


def _interpret(values: Values, tags: Any, indices: bool) -> Page:
    values = upright(values, tags.tags.valueof("Orientation"))
    if _needs_libtiff(tags):
        return page_of(values)
    if tags.photometric == PHOTOMETRIC.PALETTE:
        palette = (tags.colormap.T >> (8 if tags.colormap.max() > 255 else 0)).astype(np.uint8)
        numbers = values[..., 0].view(np.uint8) if values.dtype == bool else values[..., 0]
        return Page(numbers, palette=palette) if indices else page_of(palette[numbers])
    code = tags.tags.valueof("GDAL_NODATA")
    missing = (values == float(code.replace(",", "."))).all(axis=2) if code else None
    values = values if indices else _at_full_depth(values, tags.bitspersample)
    white = np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1
    colours = values.shape[2] - len(tags.extrasamples)
    if tags.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in tags.tags:
        values = np.dstack([(white - values[..., :colours]).astype(values.dtype), values[..., colours:]])
    elif tags.photometric == PHOTOMETRIC.SEPARATED and colours == 4:
        light = (white - values[..., :3]) * (1 - values[..., 3:4] / np.float32(white))
        values = np.dstack([(light if white == 1 else np.rint(light)).astype(values.dtype), values[..., 4:]])
    alpha = tags.extrasamples[-1] if len(tags.extrasamples) == 1 else EXTRASAMPLE.UNSPECIFIED
    if alpha == EXTRASAMPLE.ASSOCALPHA and values.dtype == np.uint8:
        plain = values[..., :-1] * (np.float32(255) / np.maximum(values[..., -1:], 1))
        values = np.dstack([np.rint(plain).clip(0, 255).astype(np.uint8), values[..., -1]])
    # Writers tag any fourth band as alpha. In deeper data that is seldom meant, so its values decide.
    is_alpha = alpha != EXTRASAMPLE.UNSPECIFIED and values.dtype == np.uint8
    page = page_of(values, alpha=is_alpha, missing=missing)
    return replace(page, tagged_as_bands=page.values.ndim == 3 and tags.photometric in GREY)


def _at_full_depth(values: Values, bits: Any) -> Values:
    """Samples of odd sizes, such as 4 or 12 bits, stretched over the type that holds them."""
    if values.dtype == bool:
        return values * np.uint8(255)
    if values.dtype.kind != "u" or not isinstance(bits, int) or bits == 8 * values.itemsize:
        return values
    return np.rint(values * (np.iinfo(values.dtype).max / (2**bits - 1))).astype(values.dtype)
