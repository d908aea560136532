"""Fitting an encoder and running it over many images, spread over workers and through the cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from gmmtex.arrays import Arrays, ByView, chunks, flatten, join, nest, stack, take
from gmmtex.config.schema import Config
from gmmtex.estimators.encoder import Described, Encoder, EncoderState, WeightedPoints, mixtures_in
from gmmtex.images.image import Image
from gmmtex.images.pictures import Picture, pixel_format_of
from gmmtex.runtime.cache import Cache, Key
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.runtime.workspace import Workspace

# Pictures come in the order of their digests, so the first ones are a random sample.
SAMPLED_PICTURES = 128  # anchors are learned from at most this many training images
REDUCED_PICTURES = 1000  # and a measure's reduction from this many

_reference_anchors = Cache(memory_bytes=10**7)
"""They are the same in every fit, and a search over settings makes many."""

Step = Literal["describe", "pool", "embed"]
Result = TypeVar("Result")


def fit_encoder(
    config: Config, training: Sequence[Picture], work: Workspace, *, every_view: bool = False
) -> Encoder:
    """The encoder that these training images give. With the default parts, only their pixel format counts."""
    encoder = Encoder.of(config, EncoderState(pixel_format_of(training), {}, {}, config.features.identity))
    views = encoder.features.views[: None if every_view or config.classifier.takes_extra_views else 1]
    nothing: ByView = {view: {} for view in views}
    encoder = replace(encoder, state=replace(encoder.state, anchors=nothing, reductions=nothing))
    if encoder.mixture.sample_size:
        anchored = encoder.only(view for view in views if not encoder.features.fit_for(view))
        anchors = nothing | _anchors(config, anchored, training[:SAMPLED_PICTURES], work)
        encoder = replace(encoder, state=replace(encoder.state, anchors=anchors))
    if encoder.measure.learns:
        reductions = _reductions(config, encoder, training[:REDUCED_PICTURES], work)
        encoder = replace(encoder, state=replace(encoder.state, reductions=reductions))
    return encoder


def encode(config: Config, encoder: Encoder, pictures: Sequence[Picture], work: Workspace) -> ByView:
    """The pictures' embedded mixtures. The cache keeps each picture's last step that all splits share."""
    step: Step = "pool"
    if encoder.mixture.sample_size and not encoder.features.reference_images:
        step = "describe"
    elif encoder.mixture.sample_size and not encoder.measure.learns:
        step = "embed"  # one pass round anchors gives large mixtures quickly, so only their vectors are kept
    finished, repairs = _through(step, partial(_finish, encoder, step), config, encoder, pictures, work), []

    def embedded() -> Iterator[Arrays]:
        for arrays, counts in finished:
            repairs.extend(counts)
            yield arrays

    found = nest(stack(embedded(), len(pictures)))
    work.repairs.update(zip((picture.name for picture in pictures), repairs, strict=True))
    return found


def pool(config: Config, encoder: Encoder, pictures: Sequence[Picture], work: Workspace) -> list[ByView]:
    """Each picture's mixtures."""
    return [
        image for chunk in _through("pool", _as_they_are, config, encoder, pictures, work) for image in chunk
    ]


def key_of(config: Config, encoder: Encoder, step: Step = "embed") -> Key:
    """The identity of all that decides a step's result, but for the image."""
    state, parts = encoder.state, config.keys
    key = parts["features"].add(
        config.dataset.preparation, state.pixel_format, state.identity, encoder.regions, encoder.views
    )
    if step != "describe":
        key = key.add(parts["mixture"], type(encoder.mixture).__name__, encoder.seed, state.anchors)
    return key.add(parts["measure"], state.reductions) if step == "embed" else key


def _anchors(config: Config, encoder: Encoder, sample: Sequence[Picture], work: Workspace) -> ByView:
    reference = encoder.features.reference_images

    def learn() -> Arrays:
        if reference:
            images = [Image(pixels) for pixels in reference()]
            describe = partial(_draw_from_reference, encoder, len(images))
            drawn = run_tasks(describe, list(enumerate(images)), n_jobs=work.n_jobs, local=True)
        else:
            drawn = _through(
                "describe", partial(_draw_stored, encoder, len(sample)), config, encoder, sample, work
            )
        points, fit = join(list(drawn)), partial(encoder.mixture.learn, seed=encoder.seed_for())
        learned = run_tasks(fit, list(points.values()), n_jobs=work.n_jobs, local=True)
        return flatten(dict(zip(points, learned, strict=True)))

    source = [] if reference else [encoder.seed, *(picture.digest for picture in sample)]
    key = key_of(config, encoder, "describe").add("anchors", config.keys["mixture"], source)
    compute = partial(work.cache.remember, key, learn)
    return nest(_reference_anchors.remember(key, compute) if reference else compute())


def _reductions(config: Config, encoder: Encoder, sample: Sequence[Picture], work: Workspace) -> ByView:
    def learn() -> Arrays:
        pooled = pool(config, encoder, sample, work)
        with single_threaded():
            return flatten({view: encoder.measure.learn(mixtures_in(pooled, view)) for view in encoder.views})

    key = key_of(config, encoder).add("reductions", [picture.digest for picture in sample])
    return encoder.state.reductions | nest(work.cache.remember(key, learn))


def _through(
    step: Step,
    then: Callable[[list[ByView], list[str]], Result],
    config: Config,
    encoder: Encoder,
    pictures: Sequence[Picture],
    work: Workspace,
) -> Iterator[Result]:
    """For each chunk of pictures, `then` of the step's results and the digests. Only misses are computed."""
    key, batches = key_of(config, encoder, step), chunks(pictures, 1 if step == "describe" else 16)
    tasks = ([(p.digest, work.cache.get(key.add(p.digest)) or p) for p in batch] for batch in batches)
    run = partial(_complete, encoder, step, then)
    for fresh, result in run_tasks(run, tasks, n_jobs=work.n_jobs, label="encoding", total=len(batches)):
        for digest, arrays in fresh.items():
            work.cache.put(key.add(digest), arrays)
        work.lap("fit" if fresh else "embed")
        yield result


def _complete(
    encoder: Encoder,
    step: Step,
    then: Callable[[list[ByView], list[str]], Result],
    task: list[tuple[str, Picture | Arrays]],
) -> tuple[dict[str, Arrays], Result]:
    missing = {digest: item for digest, item in task if isinstance(item, Picture)}
    pictures, computed = list(missing.values()), list[ByView]()
    if step == "describe":
        computed = list(map(_stored, encoder.describe(pictures)))
    elif step == "pool":
        computed = list(map(encoder.pool, encoder.describe(pictures), missing))
    elif pictures:
        embedded = flatten(encoder.encode(pictures))
        computed = [nest(take(embedded, np.array([row]))) for row in range(len(pictures))]
    fresh = dict(zip(missing, map(flatten, computed), strict=True))
    found = [nest(fresh[digest] if isinstance(item, Picture) else item) for digest, item in task]
    return fresh, then(found, [digest for digest, _ in task])


def _finish(
    encoder: Encoder, step: Step, found: list[ByView], digests: list[str]
) -> tuple[Arrays, list[int]]:
    """The steps after `step`, and each image's count of repairs."""
    if step == "embed":
        return join(list(map(flatten, found))), [0] * len(found)
    pooled = found if step == "pool" else list(map(encoder.pool, map(_restored, found), digests))
    repairs = [sum(int(view["repairs"]) for view in image.values()) for image in pooled]
    return flatten(encoder.embed(pooled)), repairs


def _as_they_are(found: list[ByView], digests: list[str]) -> list[ByView]:
    return found


def _draw_from_reference(encoder: Encoder, n_images: int, numbered: tuple[int, Image]) -> Arrays:
    [described] = encoder.describe_images([numbered[1]])
    return _draw(described, encoder.mixture.sample_size / n_images, numbered[0])


def _draw_stored(encoder: Encoder, n_images: int, found: list[ByView], digests: list[str]) -> Arrays:
    return _draw(_restored(found[0]), encoder.mixture.sample_size / n_images, encoder.seed_for(digests[0]))


def _draw(described: Described, size: float, seed: int) -> Arrays:
    """For each view, about `size` of one image's points, by their weights."""
    drawn = {}
    for view, sets in described.items():
        rng, each = np.random.default_rng(seed), int(size / len(sets)) + 1
        chances = (None if w is None else w / w.sum(dtype=np.float64) for _, w in sets)
        drawn[view] = np.concatenate(
            [rng.choice(s.points, each, p=p) for s, p in zip(sets, chances, strict=True)]
        )
    return drawn


def _stored(described: Described) -> ByView:
    """Each set as its points, under its number, and its weights under that number with a mark."""
    return {
        view: {
            f"{n}{mark}": a
            for n, pair in enumerate(sets)
            for mark, a in zip(("", "w"), pair, strict=True)
            if a is not None
        }
        for view, sets in described.items()
    }


def _restored(stored: ByView) -> Described:
    return {
        view: [WeightedPoints(arrays[n], arrays.get(f"{n}w")) for n in arrays if n.isdecimal()]
        for view, arrays in stored.items()
    }
