"""One job, done by us and by peers."""

from dataclasses import dataclass, field
from typing import Any

import torch

from devkit.timing import Call


@dataclass
class Job:
    name: str
    ours: Call
    peers: dict[str, Call] = field(default_factory=dict)
    allowed: float = 1e-4
    margin: int = 0  # voxels left out of the comparison, where peers have other border rules

    def difference(self, ours: Any, theirs: Any) -> float:
        """The share of labels that differ, or the largest difference as a share of the range."""
        differences = []
        for a, b in zip(
            *(part if type(part) is tuple else [part] for part in (ours, theirs)), strict=True
        ):
            a = torch.as_tensor(a)
            b = torch.as_tensor(b).reshape(a.shape)
            if self.margin:
                a, b = (x[(..., *[slice(self.margin, -self.margin)] * 3)] for x in (a, b))
            differences.append(
                (
                    (a - b).abs().max() / a.abs().max()
                    if a.is_floating_point()
                    else (a != b).double().mean()
                ).item()
            )
        if not max(differences) <= self.allowed:
            raise AssertionError(f"{self.name}: a peer's result differs by {max(differences):.3g}")
        return float(f"{max(differences):.2g}")
