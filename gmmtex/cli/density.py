"""`gmmtex density`: the experiments of the one-iteration paper."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from gmmtex.cli.options import Out, Overwrite

if TYPE_CHECKING:
    from gmmtex.experiments.density.findings import Findings

app = Typer(help="Run the one-iteration paper's experiments on densities.", no_args_is_help=True)

Targets = Annotated[int, Option(min=1, max=10_000, metavar="N", help="Random target distributions.")]
Samples = Annotated[int, Option(min=200, max=100_000, metavar="N", help="Samples to learn from.")]
Seeds = Annotated[int, Option(min=1, max=1000, metavar="N", help="Runs, each with its own seed.")]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="The first seed.")]


def _add_comparison(name: str, dimension: int, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        targets: Targets = 50,
        samples: Samples = 2000,
        seed: Seed = 0,
        out: Out = None,
        overwrite: Overwrite = False,
    ) -> None:
        from gmmtex.experiments.density.comparison import compare

        _publish(name, lambda: compare(dimension, range(seed, seed + targets), samples), out, overwrite)


_add_comparison(
    "table", 1, "Compare the one-iteration fit with EM and kernel estimates on a line, by IPE and time."
)
_add_comparison("plane", 2, "Make the same comparison in two dimensions.")


@app.command()
def cardioid(
    seeds: Seeds = 5,
    samples: Samples = 2000,
    iterations: Annotated[int, Option(min=1, metavar="N", help="Gradient steps.")] = 200,
    noise_mean: Annotated[float, Option(help="Mean of the noise's normal half; the paper prints 2.")] = 0.2,
    noise_variance: Annotated[float, Option(help="Variance of the noise's normal half.")] = 0.1,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Train the grid head and a classic mixture-density head on a noisy cardioid. Needs PyTorch."""
    import gmmtex.neural  # noqa: F401  (says how to install PyTorch if it is missing)
    from gmmtex.experiments.density.cardioid import compare_heads
    from gmmtex.experiments.density.targets import NoisyCardioid

    curve = NoisyCardioid(noise_mean, noise_variance)
    _publish("cardioid", lambda: compare_heads(curve, range(seeds), samples, iterations), out, overwrite)


@app.command()
def latent(
    seeds: Seeds = 5,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes over the training digits.")] = 150,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Train an autoencoder on digits with a grid latent and with a Gaussian one. Needs PyTorch."""
    import gmmtex.neural  # noqa: F401  (says how to install PyTorch if it is missing)
    from gmmtex.experiments.density.latent import compare_latents

    _publish("latent", lambda: compare_latents(range(seeds), epochs), out, overwrite)


def _publish(name: str, experiment: Callable[[], "Findings"], out: Path | None, overwrite: bool) -> None:
    from gmmtex.cli.jobs import job
    from gmmtex.report.density import write_findings
    from gmmtex.report.tables import print_table

    with job(out, f"density-{name}", overwrite) as folder:
        findings = experiment()
        write_findings(findings, folder)
        print_table(*findings.summary)
        print(f"\n{findings.caption}")
