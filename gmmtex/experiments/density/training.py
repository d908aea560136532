"""The training loop that both neural experiments use."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


def train(
    build: Callable[[], Network],
    loss: Callable[[Network, Tensor], Tensor],
    batches: Iterable[Tensor],
    *,
    rate: float,
    seed: int,
) -> Network:
    """A new network after one Adam step on each batch. One thread keeps the rounding repeatable."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = build()
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    for batch in batches:
        optimiser.zero_grad()
        loss(network, batch).backward()
        optimiser.step()
    return network.requires_grad_(False)
