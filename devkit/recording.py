"""Shows which of our ops a call reaches."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode


class Recorder(TorchDispatchMode):
    """Keeps the arguments of the last call to each of our ops."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "volops":
            self.calls[op] = args
        return op(*args, **(kwargs or {}))


def volops_calls(call):
    """The names of our ops that the profiler sees during a call."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return {event.name for event in profile.events() if event.name.startswith("volops::")}
