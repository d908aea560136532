import numpy as np
import pytest
from scipy import stats

from gmmtex import GridMixture, InputError, ipe

torch = pytest.importorskip("torch")

from gmmtex.neural import GridDistribution, GridHead, GridLatent, MixtureDensityHead  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.mark.parametrize("bounds", [(-1, 2), [(-1, 2), (0, 9)], [(-1, 2), (0, 9), (3, 4)]])
def test_the_grid_head_matches_torchs_mixture_in_value_and_gradient(bounds):
    grid = GridHead(1, bounds=bounds, n_components=6, width=0.7).double().grid
    logits = (5 * torch.randn(7, grid.n_units, dtype=torch.float64)).requires_grad_()
    values = (10 * torch.randn(3, 7, len(grid.sigma), dtype=torch.float64)).requires_grad_()
    d = torch.distributions
    means = torch.stack(torch.meshgrid(*grid.centres, indexing="ij"), -1).reshape(grid.n_units, -1)
    oracle = d.MixtureSameFamily(d.Categorical(logits=logits), d.Independent(d.Normal(means, grid.sigma), 1))
    ours = GridDistribution(logits, grid)
    scores = [distribution.log_prob(values) for distribution in (ours, oracle)]
    torch.testing.assert_close(*scores)
    torch.testing.assert_close(*(torch.autograd.grad(s.sum(), (logits, values)) for s in scores))
    torch.testing.assert_close(ours.mean, oracle.mean)
    torch.testing.assert_close(ours.variance, oracle.variance)
    wider = ours.expand((3, 7))
    torch.testing.assert_close(wider.log_prob(values), scores[0])
    assert wider.sample((2,)).shape == (2, 3, 7, len(grid.sigma))


def test_autocast_leaves_the_distribution_its_precision():
    head, features = GridHead(4, bounds=(1000, 1010)), torch.randn(5, 4)
    values, exact = torch.full((5, 1), 1003.3), head(features)
    with torch.autocast("cpu", torch.bfloat16):
        rounded = head(features)
        found = rounded.mean, rounded.stddev, rounded.log_prob(values)
    torch.testing.assert_close(found, (exact.mean, exact.stddev, exact.log_prob(values)), atol=0.02, rtol=0)


def test_infinite_values_have_no_density_and_spoil_no_other_gradient():
    head, values = GridHead(1, bounds=(0, 1)), torch.tensor([[np.inf], [-np.inf], [1e30], [0.5]])
    scores = head(torch.ones(4, 1)).log_prob(values)
    assert scores[:3].tolist() == [-np.inf] * 3
    scores[3].backward()
    assert head.logits.bias.grad.isfinite().all()


def test_the_head_uses_the_same_grid_as_the_estimator():
    points = np.random.default_rng(0).uniform(size=(50, 2)) ** [1, 3] * [1, 5]
    settings = {"bounds": [(0, 1), (0, 5)], "n_components": 8, "width": 0.8}
    model = GridMixture(**settings).fit(points)
    twin = GridDistribution(torch.tensor(model.weights_.ravel()).log(), GridHead(1, **settings).grid)
    np.testing.assert_allclose(twin.log_prob(torch.tensor(points)), model.score_samples(points), atol=1e-5)
    assert ipe(model, twin.sample((50_000,)).numpy(), bounds=settings["bounds"], n_intervals=4) < 0.04


@pytest.mark.parametrize(
    "build", [lambda: GridHead(1, bounds=(-3, 3), n_components=40), lambda: MixtureDensityHead(1)]
)
def test_each_head_learns_two_branches(build):
    head, features = build(), torch.ones(500, 1)
    values = 4 * torch.randint(2, (500, 1)) - 2 + 0.3 * torch.randn(500, 1)
    optimiser = torch.optim.Adam(head.parameters(), 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        loss = -head(features).log_prob(values).mean()
        loss.backward()
        optimiser.step()
    assert loss.item() == pytest.approx(stats.norm(0, 0.3).entropy() + np.log(2), abs=0.1)


def test_the_latents_draws_are_exact_and_their_gradients_unbiased():
    layer, features = GridLatent(3, 1, n_components=8), 0.3 * torch.randn(3)
    code, log_ratio = layer(features.expand(200_000, 3))
    weights = layer.posterior(features).log_weights.exp()
    exact = (weights * (layer.grid.centres**2 + layer.grid.sigma**2)).sum()
    assert code.square().mean().item() == pytest.approx(exact.item(), rel=0.02)
    drawn, true = (
        torch.autograd.grad(value, layer.outputs.bias)[0] for value in (code.square().mean(), exact)
    )
    assert (drawn - true).norm() < 0.03 * true.norm()

    line = torch.linspace(-8, 8, 1601)[:, None, None]
    q, p = layer.posterior(features).log_prob(line), layer.prior().log_prob(line)
    assert log_ratio.mean().item() == pytest.approx((q.exp() * (q - p)).sum().item() / 100, abs=0.01)


def test_the_latent_keeps_batch_axes_and_trains_its_prior():
    layer = GridLatent(5, 3)
    code, log_ratio = layer(100 * torch.randn(2, 4, 5))
    assert (code.shape, log_ratio.shape) == ((2, 4, 3), (2, 4))
    log_ratio.sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in layer.parameters())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GridHead(1, bounds=(2, 1)), "low < high"),
        (lambda: GridHead(1, bounds=(0, 1), width=0), "width is 0"),
        (lambda: GridHead(1, bounds=[(0, 1)] * 5), "10,000,000,000 outputs"),
        (lambda: GridHead(1, bounds=(1.7e9, 1.7e9 + 60)), "Subtract"),
        (lambda: GridHead(1, bounds=(0, 1))(torch.ones(9, 1)).log_prob(torch.ones(9)), "last axis"),
        (lambda: GridLatent(1, 2, bounds=[(0, 1)] * 2), "share it"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
