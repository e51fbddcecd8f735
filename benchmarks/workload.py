"""One call of an op, and its seeded operands."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass
class Workload:
    name: str
    op: str
    args: dict[str, Any]
    shape: list[int]
    layout: str = "ncdhw"
    dtype: torch.dtype = torch.float32
    sliced: bool = False
    device: str = "cpu"

    def arranged(self, x: Tensor) -> Tensor:
        if self.layout == "fortran":
            backwards = list(range(x.dim()))[::-1]
            return x.permute(backwards).contiguous().permute(backwards)
        last = torch.channels_last_3d if x.dim() == 5 else torch.channels_last
        return x.contiguous(
            memory_format=torch.contiguous_format if self.layout == "ncdhw" else last
        )

    def operands(self) -> tuple[Tensor, dict[str, Any]]:
        torch.manual_seed(0)
        shape, args = list(self.shape), dict(self.args)
        shape[2] += self.sliced
        x = torch.randn(shape, device=self.device)
        x = self.arranged((x if self.dtype.is_floating_point else x.abs() * 40).to(self.dtype))
        x = x[:, :, 1:] if self.sliced else x
        if self.op.startswith("fractional"):
            # Coarse samples, because torch evaluates windows in the input's dtype.
            samples = torch.randint(8, (*shape[:2], len(shape) - 2), device=self.device) / 8
            args["_random_samples"] = samples.to(
                self.dtype if self.dtype.is_floating_point else torch.float32
            )
        if self.op == "max_unpool3d":
            unpooled = torch.randn(
                *shape[:2], *(n * args["kernel_size"] for n in x.shape[2:]), device=self.device
            )
            args["indices"] = self.arranged(
                torch.nn.functional.max_pool3d(unpooled, args["kernel_size"], return_indices=True)[
                    1
                ]
            )
        return x, args

    def gradient_for(self, output: Tensor) -> Tensor:
        torch.manual_seed(1)
        grad = torch.randn(output.shape, device=self.device).to(output.dtype)
        return grad if self.layout == "fortran" else self.arranged(grad)
