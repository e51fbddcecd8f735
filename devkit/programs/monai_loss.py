"""HausdorffDTLoss on four classes, with its gradient."""

import numpy as np
import torch
from monai.losses import HausdorffDTLoss


def job(folder):
    logits = torch.tensor(np.load(folder / "logits.npy", "r")[None, :4], requires_grad=True)
    truth = torch.from_numpy(np.load(folder / "truth.npy")[None, None] % 4)
    loss = HausdorffDTLoss(to_onehot_y=True, softmax=True)(logits, truth)
    loss.backward()
    return {"loss": loss.detach(), "gradient": logits.grad}
