"""Trains an unchanged MONAI network and loss on our kernels, and lists our ops that ran."""

import torch
from monai.losses import SoftclDiceLoss
from monai.networks.nets import BasicUNet

import torch_volops

torch_volops.enable()  # the only line that differs from plain MONAI

torch.manual_seed(0)
image = torch.randn(1, 1, 32, 32, 32)
label = torch.cat([image < 0, image >= 0], 1).float()
model, criterion = BasicUNet(features=(8, 8, 16, 32, 64, 8)), SoftclDiceLoss()
optimizer = torch.optim.Adam(model.parameters(), 1e-2)

with torch.profiler.profile() as profile:
    for step in range(3):
        optimizer.zero_grad()
        loss = criterion(model(image).softmax(1), label)
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")
print(sorted({event.key for event in profile.key_averages() if event.key.startswith("volops::")}))
