"""A pretrained vision transformer or convolutional network, as a source of dense descriptors."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from inspect import signature
from typing import Any

import cv2
import numpy as np

from gmmtex.arrays import Floats, slices
from gmmtex.errors import InputError
from gmmtex.runtime.parallel import single_threaded
from gmmtex.runtime.weights import Weights, find_weights

DEFAULT_NETWORK = "facebook/dinov2-small"
IMAGENET_MEAN, IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CONVOLUTIONAL_STRIDE = 32
BATCH_PIXELS = 8 * 224**2

_loading = threading.Lock()


@dataclass(frozen=True)
class Tokens:
    """What a network makes of one image."""

    maps: list[Floats]
    """(rows, columns, n) for each depth. The cells tile the whole image evenly."""
    summary: Floats
    """(n,): the class token at the greatest depth, or the mean of that map if the network has none."""


class Network:
    """A network that stops at the deepest block in use. Get one from `load_network`."""

    def __init__(self, name: str, depths: Sequence[float]) -> None:
        weights = find_weights(name)
        self.name, self.digest = name, weights.digest
        self._model, blocks = _load(name, weights)
        self.blocks = [max(1, round(depth * len(blocks))) for depth in depths]
        """The blocks whose output is given, counted from 1."""
        self._n_blocks = len(blocks)
        del blocks[max(self.blocks) :]
        self.stride: int = getattr(self._model.config, "patch_size", CONVOLUTIONAL_STRIDE)
        """The network sees images whose sides are multiples of this."""
        self._mean = np.array(weights.preprocessing.get("image_mean", IMAGENET_MEAN), np.float32)
        self._sd = np.array(weights.preprocessing.get("image_std", IMAGENET_SD), np.float32)
        accepted = signature(self._model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in accepted else {}

    def __repr__(self) -> str:
        return f"Network({self.name!r}, blocks={self.blocks})"

    def tokens(self, images: Sequence[Floats], side: int | None = None) -> list[Tokens]:
        """Run the network on images (height, width[, channels]) with values from 0 to 255.

        Each is scaled to about `side`² pixels with its proportions, or keeps its size if `side` is None.
        Three channels are RGB; any other number is averaged to grey.
        """
        inputs, found = [self._prepare(image, side) for image in images], dict[int, Tokens]()
        for shape in {pixels.shape for pixels in inputs}:
            alike = [i for i, pixels in enumerate(inputs) if pixels.shape == shape]
            for batch in slices(len(alike), max(1, BATCH_PIXELS // (shape[0] * shape[1]))):
                outputs = self._run(np.stack([inputs[i] for i in alike[batch]]))
                found.update(zip(alike[batch], outputs, strict=True))
        return [found[i] for i in range(len(images))]

    def _prepare(self, image: Floats, side: int | None) -> Floats:
        pixels = np.atleast_3d(image).astype(np.float32)
        pixels = pixels if pixels.shape[2] == 3 else pixels.mean(axis=2)
        height, width = pixels.shape[:2]
        zoom = side / (height * width) ** 0.5 if side else 1
        size = [max(1, round(length * zoom / self.stride)) * self.stride for length in (width, height)]
        scaled = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
        return (np.atleast_3d(scaled) / 255 - self._mean) / self._sd

    def _run(self, batch: Floats) -> list[Tokens]:
        import torch

        with single_threaded(), torch.inference_mode():
            pixels = torch.from_numpy(batch).permute(0, 3, 1, 2).to(self._model.device)
            output = self._model(pixels, output_hidden_states=True, **self._options)
        # Only the last block's output is meant for the network's final normalisation.
        states = {**dict(enumerate(output.hidden_states)), self._n_blocks: output.last_hidden_state}
        layers = [states[block].cpu().numpy() for block in self.blocks]
        deepest = layers[int(np.argmax(self.blocks))]
        if deepest.ndim == 4:
            maps, summaries = [np.moveaxis(layer, 1, -1) for layer in layers], deepest.mean(axis=(2, 3))
        else:
            rows, columns = batch.shape[1] // self.stride, batch.shape[2] // self.stride
            maps = [layer[:, -rows * columns :].reshape(len(batch), rows, columns, -1) for layer in layers]
            summaries = deepest[:, 0]
        return [Tokens([layer[i] for layer in maps], summary) for i, summary in enumerate(summaries)]


def load_network(name: str = DEFAULT_NETWORK, depths: Sequence[float] = (1.0,)) -> Network:
    """The network in a folder or on the hub, loaded once. Depths are shares of its blocks, up to 1."""
    with _loading:
        return _remembered_network(name, tuple(depths))


_remembered_network = lru_cache(maxsize=2)(Network)


def _load(name: str, weights: Weights) -> tuple[Any, Any]:
    """The model, on a GPU if there is one, and its list of blocks."""
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModel, logging

    # A classifier's unused last layer would otherwise be reported on every run.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model = AutoModel.from_pretrained(
            weights.folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} could not be loaded: {cause} Try {DEFAULT_NETWORK}.") from None
    lists = [module for module in model.modules() if isinstance(module, torch.nn.ModuleList)]
    if model.main_input_name != "pixel_values" or not lists:
        raise InputError(f"{name} is no network for images. Give a ViT or a ResNet, as {DEFAULT_NETWORK} is.")
    return model.eval().to("cuda" if torch.cuda.is_available() else "cpu"), lists[0]
