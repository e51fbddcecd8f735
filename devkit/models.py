"""Small versions of MONAI's models, and one training step."""

from collections.abc import Callable
from functools import partial

import torch
from monai.losses import SoftclDiceLoss
from monai.networks.nets import BasicUNet, DenseNet
from torch import Tensor, nn


class ClDiceHead(nn.Module):
    """One convolution under the clDice loss, so that the loss dominates."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(1, 2, 1)
        self.loss = SoftclDiceLoss(iter_=3)

    def forward(self, x: Tensor) -> Tensor:
        return self.loss(torch.cat([x < 0, x >= 0], 1).float(), self.convolution(x).softmax(1))


MODELS: dict[str, Callable[[], nn.Module]] = {
    "BasicUNet": partial(BasicUNet, features=(8, 8, 16, 32, 64, 8), upsample="nontrainable"),
    "DenseNet": partial(DenseNet, 3, 1, 2, init_features=32, growth_rate=16, block_config=(2, 2)),
    "clDice": ClDiceHead,
}


def step(model: nn.Module, optimizer: torch.optim.Optimizer, x: Tensor) -> Tensor:
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    return loss.detach()
