"""torch_volops.monai against MONAI's own functions, over seeded random options."""

import inspect
import random

import pytest
import torch

import torch_volops.monai
from tests.adapters.comparing import blobs, equal_cubes, with_and_without
from tests.marks import require
from tests.processes import run_code

require("monai")
from monai import losses, metrics, transforms
from monai.data import MetaTensor

seeds = pytest.mark.parametrize("seed", range(8))
AFFINE = torch.diag(torch.tensor([1.5, 1, 0.8, 1]))


def served(call):
    actual, expected, reasons = with_and_without(torch_volops.monai, call)
    assert "" in reasons, reasons
    assert (type(actual), actual.dtype) == (type(expected), expected.dtype)
    if isinstance(expected, MetaTensor):
        assert torch.equal(actual.affine, expected.affine)
        assert len(actual.applied_operations) == len(expected.applied_operations)
    return actual, expected


def one_hot(labels):
    return (labels == torch.arange(5).view(5, 1, 1, 1)).float()


@seeds
@pytest.mark.parametrize("kind", [transforms.KeepLargestConnectedComponent, transforms.FillHoles])
def test_cleaning(kind, seed):
    rng, labels = random.Random(seed), blobs(seed)
    x = one_hot(labels) if seed % 2 else labels[None].to(rng.choice([torch.uint8, torch.float32]))
    x = rng.choice([x, MetaTensor(x, AFFINE)])
    clean = kind(rng.choice([None, [2], [3, 2, 1]]), connectivity=rng.choice([None, 1, 2, 3]))
    actual, expected = served(lambda: clean(x.clone()))
    assert torch.equal(actual, expected) and not torch.equal(expected, x)


@pytest.mark.parametrize("cubes", [2, 7, 30])
@pytest.mark.parametrize("kept", [1, 3])
def test_equal_components_are_chosen_as_by_monai(cubes, kept):
    labels, clean = (
        equal_cubes(cubes),
        transforms.KeepLargestConnectedComponent(num_components=kept),
    )
    for x in (labels[None].float(), one_hot(labels)):
        assert torch.equal(*served(lambda x=x: clean(x.clone())))


@pytest.mark.parametrize("options", [{}, {"to_onehot": 5}, {"dtype": torch.uint8}])
def test_argmax(options):
    logits = MetaTensor(torch.randn(5, 34, 40, 36).round(), AFFINE)
    logits[2:4, 0, 0, 0], logits[1, 0, 0, 2] = torch.nan, -torch.inf
    assert torch.equal(*served(lambda: transforms.AsDiscrete(argmax=True, **options)(logits)))


@seeds
@pytest.mark.filterwarnings("ignore:the (ground truth|prediction) of class")
def test_scores(seed):
    spacing = random.Random(seed).choice([None, 2, (1.5, 0.8, 0.8)])
    pair = [one_hot(blobs(seed + side, 4 - side * (seed % 2)))[None] for side in (0, 1)]
    pair = [MetaTensor(x) for x in pair] if seed % 4 < 2 else pair
    for score in (
        lambda: metrics.DiceMetric(ignore_empty=seed < 4)(*pair),
        lambda: metrics.HausdorffDistanceMetric(percentile=95)(*pair, spacing=spacing),
        lambda: metrics.SurfaceDistanceMetric(symmetric=True)(*pair, spacing=spacing),
        lambda: metrics.SurfaceDiceMetric([1.6] * 4)(*pair, spacing=spacing),
    ):
        torch.testing.assert_close(*served(score), rtol=0, atol=0, equal_nan=True)


def test_the_loss_with_an_empty_and_a_full_class():
    logits = torch.randn(2, 5, 34, 40, 36, requires_grad=True)
    truth = torch.stack([one_hot(blobs(0, 3)), one_hot(torch.ones(34, 40, 36))])
    loss = losses.HausdorffDTLoss(softmax=True)
    actual, expected = served(lambda: torch.autograd.grad(loss(logits, truth), logits)[0])
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-6 * expected.abs().max())


@seeds
@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("kind", ["Spacing", "Rotate", "RandAffine", "Rand3DElastic", "Affine"])
def test_resampling(kind, mode, seed):
    rng = random.Random(seed)
    x = MetaTensor(torch.stack([blobs(seed), blobs(9) * 85]).float(), AFFINE)
    options = {"mode": mode, "padding_mode": rng.choice(["zeros", "border", "reflection"])}
    corners = {"align_corners": rng.random() < 0.5}
    spacing = [rng.choice([0.4, 0.5, 0.75, 1, 1.2, 2]) for _ in range(3)]
    transform = {
        "Spacing": lambda: transforms.Spacing(spacing, **options, **corners),
        "Rotate": lambda: transforms.Rotate([0.1, 0.2, 0.3], seed < 4, **options, **corners),
        "RandAffine": lambda: transforms.RandAffine(1, [0.4] * 3, [0.1] * 6, [3] * 3, **options),
        "Rand3DElastic": lambda: transforms.Rand3DElastic((2, 4), (20, 50), 1, **options),
        "Affine": lambda: transforms.Compose(
            transforms.Affine(None, None, (0.5, 0, -1.5), seed % 3 + 1, **options, image_only=True)
        ),
    }[kind]

    def there_and_back():
        steps = transforms.Compose([transform()]).set_random_state(seed)
        return steps.inverse(steps(x)) if seed % 2 and "Elastic" not in kind else steps(x)

    actual, expected = served(there_and_back)
    if "Elastic" not in kind:
        assert torch.equal(actual, expected)
    elif mode == "nearest":  # its field is blurred noise, whose last bits vary in torch itself
        assert (actual != expected).float().mean() <= 1e-4
    else:
        torch.testing.assert_close(actual / 85, expected / 85, rtol=0, atol=1e-4)


def test_blurring():
    x, blur = torch.rand(2, 34, 40, 36), transforms.GaussianSmooth(1.3, "sampled")
    torch.testing.assert_close(*served(lambda: blur(x)))
    x[:, 5:25, 5:25, 5:25] = 0.7
    for flat in (x, torch.full_like(x, 255), (blobs(0) == 1)[None].float()):
        assert torch.equal(*with_and_without(torch_volops.monai, lambda flat=flat: blur(flat))[:2])


def test_replacements_show_monais_signatures():
    def signatures():
        return [
            inspect.getfullargspec(f) for f in (transforms.utils.fill_holes, transforms.Resample())
        ]

    actual, expected, _ = with_and_without(torch_volops.monai, signatures)
    assert actual == expected


def test_a_helper_that_the_program_has_replaced_is_used(monkeypatch):
    def keep_all(mask, *_):
        return mask

    x = equal_cubes()[None]
    for module in (transforms.utils, transforms.post.array):
        monkeypatch.setattr(module, "get_largest_connected_component_mask", keep_all)
    clean = transforms.KeepLargestConnectedComponent()
    assert torch.equal(with_and_without(torch_volops.monai, lambda: clean(x.clone()))[0], x)


def test_other_calls_stay_with_monai():
    x = torch.rand(1, 34, 40, 36, requires_grad=True)
    for call, reason in (
        (
            lambda: transforms.GaussianSmooth()(x),
            "it needs a gradient. If none is wanted, use torch.no_grad()",
        ),
        (
            lambda: transforms.GaussianSmooth()(x.detach()[:, 0]),
            "only three-dimensional volumes are supported",
        ),
        (
            lambda: transforms.FillHoles()(x.detach().round()[:, :9]),
            "the input has under 32,768 voxels, so there is nothing to gain",
        ),
    ):
        actual, expected, reasons = with_and_without(torch_volops.monai, call)
        assert torch.equal(actual, expected) and reasons == {reason}


def test_enabling_reaches_earlier_imports():
    run_code("""
        import pickle, torch, torch_volops.monai
        from monai.networks.layers import separable_filtering
        from monai.transforms import FillHoles
        from torch_volops._patching.tally import TALLY

        torch_volops.monai.enable()
        pickle.loads(pickle.dumps(FillHoles()))(torch.ones(1, 40, 40, 40))
        separable_filtering(torch.rand(1, 1, 40, 40, 40), torch.ones(3))
        assert {("monai.fill_holes", ""), ("monai.separable_filtering", "")} <= set(TALLY)
    """)
