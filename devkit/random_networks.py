"""Small random models, whose `forward` is written out as a user would write it."""

from random import Random

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils import dlpack

import torch_volops


def describe(tensor):
    """All that code can see of a tensor. It reads the memory as a native extension would."""
    values = dlpack.from_dlpack(dlpack.to_dlpack(tensor)).clone()
    facts = type(tensor), tensor.shape, tensor.stride(), tensor.is_inference(), tensor.requires_grad
    return facts, values


class Foreign(nn.Module):
    """Looks at its input, and changes it through NumPy."""

    def __init__(self, seen):
        super().__init__()
        self.seen = seen

    def forward(self, x):
        self.seen.append(describe(x))
        x.numpy()[:, 0] *= 0.5
        return x


def _convolution(rng, channels):
    taps = rng.choice([3, 3, 3, 1, (1, 3, 3), (3, 1, 3), 2, 5])
    width, bias = rng.choice([1, 4, 16, 16, 20, 32]), rng.random() < 0.7
    if taps in (2, 3) and rng.random() < 0.25:
        return nn.ConvTranspose3d(channels, width, taps, 2, taps - 2, taps - 2, bias=bias)
    if rng.random() < 0.3:
        stride = rng.choice([1, 2, (1, 2, 2)])
        return nn.Conv3d(channels, width, taps, stride, rng.randint(0, 1), bias=bias)
    taps = 3 if taps == 2 else taps
    mode = rng.choice(["zeros"] * 6 + ["replicate", "circular"])
    width = rng.choice([width, channels])
    return nn.Conv3d(channels, width, taps, 1, "same", bias=bias, padding_mode=mode)


def _norm(rng, channels):
    affine, tracks = rng.random() < 0.7, rng.random() < 0.5
    if rng.random() < 0.3:
        groups = rng.choice([n for n in (1, 2, 4, channels) if channels % n == 0])
        return nn.GroupNorm(groups, channels, affine=affine)
    kind = rng.choice([nn.InstanceNorm3d, nn.BatchNorm3d])
    return kind(channels, affine=affine, track_running_stats=tracks)


def _activation(rng, channels):
    inplace = rng.random() < 0.5
    fused = [nn.ReLU(inplace), nn.LeakyReLU(0.1, inplace), nn.PReLU(rng.choice([1, channels]), 1.1)]
    others = [nn.GELU(), nn.SiLU(inplace), nn.ELU(inplace=inplace), nn.Tanh(), nn.Softplus()]
    return rng.choice(fused * 3 + others)


def _other(rng, channels):
    library = rng.choice([nn, torch_volops])
    return rng.choice(
        [
            library.MaxPool3d(2, ceil_mode=True),
            library.MaxPool3d(3, 1, 1),
            library.AvgPool3d(3, 2, 1),
            rng.choice([nn.Upsample, torch_volops.UpsamplingNearest3d])(scale_factor=2),
            torch_volops.UpsamplingTrilinear3d(scale_factor=2),
            nn.Upsample(scale_factor=(1, 2, 1.5), mode="trilinear"),
            library.ReplicationPad3d((1, 0, 0, 1, 1, 1)),
            library.ReflectionPad3d(1),
            nn.ConstantPad3d((0, 1, -1, 0, 1, 0), rng.choice([0.0, 2.0])),
            nn.Dropout3d(0.3),
            nn.Dropout(0.3, inplace=True),
            nn.Identity(),
        ]
    )


LAYERS = [_convolution] * 3 + [_norm, _norm, _activation, _activation, _other, _other]
# Each sets `new` from the variables `a` and `b`, or changes `a`.
STATEMENTS = [
    "{new} = {a} + {b}",
    "{a} += {b}; {new} = {a}",
    "{new} = torch.add({a}, {b}, alpha=2)",
    "{new} = torch.cat([{a}, {b}], dim=1)",
    "{new} = torch.cat(({a}, {b}, {a}), 1)",
    "{new} = {a}.relu_()",
    "{new} = {a}.clone()",
    "{new} = {a}.contiguous()",
    "{new} = {a}[:, :, 1:]; {new}.mul_(2)",
    "{new} = {a} * torch.sigmoid({b})",
    "{new} = F.interpolate({a}, {b}.shape[2:], mode='trilinear')",
    "{new} = F.pad({a}, [0] * 6, 'replicate')",
    "{new} = torch.as_tensor({a}) + torch.rand(1)",
    "self.kept.append({a}); {new} = {a}",
]


def _tries(statement, scope):
    """Whether it works, and leaves a volume of a modest size."""
    trial = {n: v.clone() if isinstance(v, torch.Tensor) else v for n, v in scope.items()}
    before = set(trial)
    try:
        exec(statement, trial)
    except (RuntimeError, ValueError):
        return None
    (name,) = set(trial) - before - {"__builtins__"}
    result = trial[name]
    return result if result.numel() < 200_000 and min(result.shape[2:]) > 1 else None


def draw(seed):
    """A model, and its input. The model lists in `seen` what its hooks and foreign layers saw."""
    rng = Random(seed)
    torch.manual_seed(seed)
    x = torch.randn(rng.randint(1, 2), rng.choice([1, 3, 16]), *(rng.randint(5, 13) for _ in "DHW"))
    model = type("Model", (nn.Module,), {})()
    model.seen, model.kept = [], []
    names, lines = ["x"], []
    scope = {"torch": torch, "F": F, "self": model, "x": x}
    while len(lines) < 14:
        new = f"v{len(lines)}"
        a, b = names[-1] if rng.random() < 0.8 else rng.choice(names), rng.choice(names[-4:])
        if lines and rng.random() < 0.3:
            statement = rng.choice(STATEMENTS).format(new=new, a=a, b=b)
        else:
            layer = rng.choice(LAYERS if lines else [_convolution])(rng, scope[a].shape[1])
            layer = Foreign(model.seen) if rng.random() < 0.03 else layer
            setattr(model, new, nn.Sequential(layer) if rng.random() < 0.2 else layer)
            statement = f"{new} = self.{new}({a})"
        with torch.no_grad():
            if (result := _tries(statement, scope)) is not None:
                scope[new] = result
                names.append(new)
                lines.append(statement)
    returned = ", ".join([*rng.sample(names, 2), names[-1]])
    body = "\n    ".join([*lines, f"return {{'all': ({returned})}}"])
    model.source = f"def forward(self, x):\n    {body}"
    exec(model.source, code := {"torch": torch, "F": F})
    type(model).forward = code["forward"]
    _finish(rng, model)
    if rng.random() < 0.3:
        x = x.contiguous(memory_format=torch.channels_last_3d)
    return model, x


def _finish(rng, model):
    model.seen.clear()
    model.kept.clear()
    model.train(rng.random() < 0.15)
    with torch.no_grad():
        for values in model.parameters():
            values.add_(torch.randn_like(values), alpha=0.5 if values.dim() == 1 else 0)
    for layer in model.children():
        if rng.random() < 0.03:
            layer.register_forward_hook(lambda _, args, y: model.seen.append(describe(y)))
        if rng.random() < 0.02:
            layer.register_forward_pre_hook(lambda _, args: model.seen.append(describe(args[0])))
    if rng.random() < 0.15:
        model.to(memory_format=torch.channels_last_3d)
