"""The peers' pretrained networks, as unit vectors on a grid."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from gmmtex.arrays import Floats, Pixels

MEAN, SD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
NETWORKS = {"resnet50": "microsoft/resnet-50", "dinov2": "facebook/dinov2-small"}


def tokens(image: Pixels, name: str = "dinov2", zoom: float = 1.0) -> Floats:
    """(rows, columns, n): DINOv2-small's patch tokens, or ResNet-50's stages 2 and 3 as in PatchCore."""
    import torch
    from torch.nn import functional

    cell = 14 if name == "dinov2" else 16
    width, height = (max(1, round(side * zoom / cell)) for side in image.shape[1::-1])
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    scaled = cv2.resize(image, (cell * width, cell * height), interpolation=method) / np.float32(255)
    with torch.inference_mode():
        pixels = torch.from_numpy(((scaled - MEAN) / SD).transpose(2, 0, 1).copy())[None]
        found = _network(name)(pixels, output_hidden_states=name != "dinov2")
        if name == "dinov2":
            grid = found.last_hidden_state[0, 1:].reshape(height, width, -1)
        else:
            fine, coarse = (functional.avg_pool2d(found.hidden_states[i], 3, 1, 1) for i in (2, 3))
            coarse = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
            grid = torch.cat([fine, coarse], 1)[0].permute(1, 2, 0)
        return functional.normalize(grid, dim=-1).numpy()


@cache
def _network(name: str) -> Any:
    from transformers import AutoModel

    return AutoModel.from_pretrained(NETWORKS[name]).eval()
