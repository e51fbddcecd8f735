"""3D networks at their real widths, with random weights."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torch.nn import functional as F

WIDTHS = (32, 64, 128, 256, 320, 320)
NNUNET_LAYERS = {
    "conv_op": nn.Conv3d,
    "conv_bias": True,
    "norm_op": nn.InstanceNorm3d,
    "norm_op_kwargs": {"eps": 1e-5, "affine": True},
    "nonlin": nn.LeakyReLU,
    "nonlin_kwargs": {"inplace": True},
}


def _nnunet(name, channels=1, classes=25, kernels=3, strides=(1, 2, 2, 2, 2, 2), depths=2, ups=2):
    from dynamic_network_architectures.architectures import unet

    layers = dict(NNUNET_LAYERS)
    arguments = channels, len(WIDTHS), WIDTHS, layers.pop("conv_op"), kernels, strides, depths
    network = getattr(unet, name)(*arguments, classes, ups, **layers)
    network.apply(network.initialize)
    return network


def _monai(name, *args, **kwargs):
    from monai.networks import nets

    return getattr(nets, name)(*args, **kwargs)


class ClassicUNet(nn.Module):
    """Written as a user would: max pooling, nearest upsampling, and group norm first."""

    def __init__(self, channels=1, classes=2, widths=(32, 64, 128, 256)):
        super().__init__()
        self.down = nn.ModuleList(
            self.block(before, width // 2, width)
            for before, width in zip((channels, *widths), widths, strict=False)
        )
        self.up = nn.ModuleList(
            self.block(below + width, width, width)
            for below, width in zip(widths[:0:-1], widths[-2::-1], strict=True)
        )
        self.head = nn.Conv3d(widths[0], classes, 1)

    @staticmethod
    def block(*widths):
        layers = []
        for before, after in zip(widths, widths[1:], strict=False):  # noqa: RUF007
            layers += [nn.GroupNorm(8 if before % 8 == 0 else 1, before)]
            layers += [nn.Conv3d(before, after, 3, padding=1, bias=False), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    def forward(self, x):
        skips = []
        for block in self.down:
            x = block(F.max_pool3d(x, 2) if skips else x)
            skips.append(x)
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([skip, F.interpolate(x, skip.shape[2:])], 1))
        return self.head(x)


THICK_KERNELS = [(1, 3, 3)] * 2 + [(3, 3, 3)] * 4
THICK_STRIDES = [(1, 1, 1), (1, 2, 2), (1, 2, 2), (2, 2, 2), (2, 2, 2), (1, 2, 2)]
CUBE = (1, 1, 128, 128, 128)
# What makes each, and the shape of its input.
WIDE: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "PlainConvUNet": (partial(_nnunet, "PlainConvUNet"), CUBE),
    "PlainConvUNet, thick slices": (
        partial(_nnunet, "PlainConvUNet", kernels=THICK_KERNELS, strides=THICK_STRIDES),
        (1, 1, 24, 256, 256),
    ),
    "ResEnc": (partial(_nnunet, "ResidualEncoderUNet", depths=(1, 3, 4, 6, 6, 6), ups=1), CUBE),
    "SegResNet": (partial(_monai, "SegResNet", init_filters=32, out_channels=25), CUBE),
    "DynUNet": (partial(_monai, "DynUNet", 3, 1, 25, [3] * 5, [1, 2, 2, 2, 2], [2] * 4), CUBE),
    "classic U-Net": (ClassicUNet, CUBE),
}
NARROW = {
    "MONAI's UNet": (
        partial(_monai, "UNet", 3, 1, 2, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2),
        CUBE,
    ),
    "BasicUNet": (partial(_monai, "BasicUNet"), CUBE),
}


def _stack(*layers):
    return lambda: nn.Sequential(*(layer() for layer in layers))


def _convolutions(width, taps=3, **kwargs):
    block = partial(nn.Conv3d, width, width, taps, padding="same", **kwargs), nn.ReLU
    return _stack(*block * 3)


_SMALL_UNET = partial(_monai, "BasicUNet", features=(8, 8, 16, 32, 64, 8))
_ENCODER = partial(nn.TransformerEncoderLayer, 64, 4, 128, batch_first=True)
OTHERS = {
    "perceptron": (_stack(*[partial(nn.Linear, 64, 64), nn.ReLU] * 4), (8, 64)),
    "transformer": (lambda: nn.TransformerEncoder(_ENCODER(), 2), (2, 32, 64)),
    "2D U-Net": (partial(_SMALL_UNET, spatial_dims=2), (1, 1, 64, 64)),
    "UNETR": (partial(_monai, "UNETR", 1, 14, 64, hidden_size=384), (1, 1, 64, 64, 64)),
    "SwinUNETR": (partial(_monai, "SwinUNETR", 1, 14), (1, 1, 64, 64, 64)),
    "MedNeXt": (partial(_monai, "MedNeXt"), (1, 1, 64, 64, 64)),
    "VNet": (partial(_monai, "VNet"), (1, 1, 48, 48, 48)),
    "HighResNet": (partial(_monai, "HighResNet"), (1, 1, 32, 32, 32)),
    "AttentionUnet": (
        partial(_monai, "AttentionUnet", 3, 1, 2, (16, 32, 64, 128), (2, 2, 2)),
        (1, 1, 64, 64, 64),
    ),
    "DenseNet121": (partial(_monai, "DenseNet121", 3, 1, 2), (1, 1, 64, 64, 64)),
    "ResNet18": (partial(_monai, "resnet18", n_input_channels=3), (1, 3, 16, 56, 56)),
    "classic U-Net, odd sizes": (partial(ClassicUNet, 4, 3, (24, 40, 72)), (2, 4, 45, 61, 53)),
    "classic U-Net, TorchScript": (
        lambda: torch.jit.trace(ClassicUNet().eval(), torch.randn(1, 1, 16, 16, 16)),
        (1, 1, 64, 64, 64),
    ),
    "small U-Net": (_SMALL_UNET, (1, 1, 32, 32, 32)),
    **{f"3 convolutions, {n}^3": (_convolutions(8), (1, 8, n, n, n)) for n in (4, 8, 16)},
    "wide, 4^3": (_convolutions(512), (1, 512, 4, 4, 4)),
    "pointwise": (_convolutions(16, 1), (1, 16, 32, 32, 32)),
    "depthwise": (_convolutions(32, groups=32), (1, 32, 16, 16, 16)),
    "one channel": (_convolutions(1), (1, 1, 96, 96, 96)),
    "no convolution": (_stack(nn.ReLU, nn.Tanh, nn.Identity), (1, 1, 32, 32, 32)),
}


def build(make: Callable[[], nn.Module]) -> nn.Module:
    """With norms and biases away from their neutral start, as training leaves them."""
    torch.manual_seed(0)
    network = make().eval()
    with torch.no_grad():
        for name, values in [*network.named_parameters(), *network.named_buffers()]:
            if values.dim() == 1 and values.is_floating_point():
                values.add_(torch.rand_like(values) - 0.5, alpha=0.2 if "bias" in name else 0.4)
    return network
