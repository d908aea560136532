"""`gmmtex.run` and `gmmtex.compare`, which the commands of those names call too."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gmmtex.config.files import Overrides, load_config
from gmmtex.config.schema import Config
from gmmtex.errors import InputError
from gmmtex.experiments import comparison
from gmmtex.experiments.evaluation import evaluate
from gmmtex.experiments.results import Results
from gmmtex.experiments.variants import grid, short_names
from gmmtex.images.preparation import Preparation
from gmmtex.report.comparison import write_comparison
from gmmtex.report.notebook import Comparison, Run
from gmmtex.report.run import write_run
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.storage import Output, output_folder
from gmmtex.runtime.workspace import Workspace

if TYPE_CHECKING:
    from gmmtex.estimators.classify.estimator import TextureClassifier

Method: TypeAlias = "str | Path | Mapping[str, Any] | TextureClassifier | None"


def run(
    method: Method = None,
    data: str | Path | None = None,
    *,
    out: str | Path | None = None,
    overrides: Overrides | None = None,
    n_jobs: int | None = -1,
    cache: bool = True,
    overwrite: bool = False,
) -> Run:
    """Train and test a method on each split of its data, as `gmmtex run` does.

    Parameters
    ----------
    method : str, path, dict or TextureClassifier, optional
        A standard config's name, a config file, a config's sections, or an estimator, which may have parts
        of your own and is left unfitted. None is the default recipe.
    data : str or path, optional
        A folder of class folders, in place of the config's data set.
    out : str or path, optional
        The folder for the results, the predictions and the report. Without it, none is written.
    overrides : dict, optional
        Settings by dotted key, such as ``{"splits.train": 10}``.
    n_jobs : int, default=-1
        Threads; -1 is one for each core. It changes no result.
    cache : bool, default=True
        Whether to use the commands' cache on disk.
    overwrite : bool, default=False
        Whether earlier output in `out` is deleted, rather than moved to `out/earlier`.

    Returns
    -------
    Run
    """
    config = _config_of(method, data, overrides or {})
    title = Path(method).stem if isinstance(method, str | Path) else _data_name(config)
    with _output(out, title, overwrite) as output:
        results = run_config(
            config, Workspace(n_jobs, Cache.of(cache)), output.draft if output else None, title
        )
    return Run(**dict(results), folder=output.folder if output else None)


def compare(
    methods: Mapping[str, Method] | Iterable[Method],
    data: str | Path | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    out: str | Path | None = None,
    overrides: Overrides | None = None,
    n_jobs: int | None = -1,
    cache: bool = True,
    overwrite: bool = False,
) -> Comparison:
    """Run several methods, and test each against the first with the same splits, as `gmmtex compare` does.

    Parameters
    ----------
    methods : dict or list
        Methods as `run` takes them, by label. In a list, each is labelled by its name. One that names no
        data takes the data and the splits of the first that does, but keeps a crop, cleaning or size
        of its own.
    vary : dict, optional
        Values to try with every method, by dotted key. Varying ``"splits.train"`` gives learning curves.
    data, out, overrides, n_jobs, cache, overwrite
        As for `run`.

    Returns
    -------
    Comparison
    """
    configs = variants_of(methods, data, overrides or {}, vary or {})
    with _output(out, "compare", overwrite) as output:
        variants = compare_configs(configs, n_jobs, Cache.of(cache), output.draft if output else None)
    return Comparison(variants, output.folder if output else None)


def run_config(config: Config, work: Workspace, folder: Path | None, title: str) -> Results:
    evaluation = evaluate(config, work=work, prune=work.cache.folder is None)
    return write_run(evaluation, folder, title) if folder else Results.of(evaluation)


def compare_configs(
    configs: Mapping[str, Config], n_jobs: int | None, cache: Cache, folder: Path | None
) -> list[comparison.Variant]:
    variants = comparison.compare(configs, n_jobs=n_jobs, cache=cache)
    if folder:
        write_comparison(variants, folder)
        (folder / "variants").mkdir()
        for number, variant in enumerate(variants, 1):
            variant.results.write(folder / "variants" / f"{number}.json")
    return variants


def variants_of(
    methods: Mapping[str, Method] | Iterable[Method],
    data: str | Path | None,
    overrides: Overrides,
    vary: Mapping[str, Iterable[Any]],
) -> dict[str, Config]:
    """A config for each method and each combination of the varied values, by label."""
    if isinstance(methods, Mapping):
        names, given = list(map(str, methods)), list(methods.values())
    else:
        given = [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else list(methods)
        names = short_names(list(map(_name_of, given)))
    for key, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"vary: give {key} a list of values, not {values!r}.")
    labelled = grid(names, {key: list(values) for key, values in vary.items()})
    if not labelled:
        raise InputError(
            "There is nothing to compare. Give at least one method, and a value for each varied key."
        )
    configs = [_config_of(given[i], data, {**overrides, **chosen}) for i, chosen in labelled.values()]
    # Each method has the same run of varied values, so a config's counterparts are a stride apart.
    stride = len(configs) // len(given)
    shared = {key.split(".")[1] for key in (*overrides, *vary) if key.startswith("dataset.")}
    for place, config in enumerate(configs):
        with_data = (
            c for c in (config, *configs[place % stride :: stride]) if c.dataset.name or c.dataset.path
        )
        source = next(with_data, config)
        # A preparation is kept whole, as the source's `resize` would clash with a `scale`.
        prepares = (config.dataset.model_fields_set - shared) & Preparation.model_fields.keys()
        dataset = source.dataset.model_copy(update=dict(config.dataset.preparation) if prepares else {})
        configs[place] = replace(config, dataset=dataset, splits=source.splits)
    return dict(zip(labelled, configs, strict=True))


def _config_of(method: Any, data: str | Path | None, overrides: Overrides) -> Config:
    if data is not None and not isinstance(data, str | os.PathLike):
        raise InputError(
            "data: give a folder of class folders. For arrays, use scikit-learn's cross_validate."
        )
    overrides = overrides if data is None else {"dataset.path": Path(data), **overrides}
    if method is None or isinstance(method, str | Path | Mapping):
        return load_config(method, overrides)
    from gmmtex.estimators.classify.estimator import TextureClassifier  # loads scikit-learn

    if not isinstance(method, TextureClassifier):
        raise InputError(
            f"Give a config or a TextureClassifier, not a {type(method).__name__}. A part of your own goes "
            "into one, as in TextureClassifier(classifier=SVC()); other tasks have `gmmtex evaluate --task`."
        )
    return method.to_config(overrides)


def _name_of(method: Method) -> object:
    if isinstance(method, str | Path):
        return str(method) if Path(method).suffix not in (".yaml", ".yml") else Path(method).stem
    return "default" if method is None else method


def _data_name(config: Config) -> str:
    return config.dataset.path.name if config.dataset.path else config.dataset.name or "run"


def _output(out: str | Path | None, name: str, overwrite: bool) -> AbstractContextManager[Output | None]:
    return nullcontext() if out is None else output_folder(Path(out).expanduser(), name, overwrite=overwrite)
