"""Batches from nnU-Net's loader, set up as its trainer would, in one worker."""

import numpy as np
import torch
from nnunetv2.training.data_augmentation.compute_initial_patch_size import get_patch_size
from nnunetv2.training.dataloading.data_loader import nnUNetDataLoader
from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetBlosc2
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.utilities.label_handling.label_handling import LabelManager


def job(folder, kind, batches=12):
    is_thick, is_cascade = kind == "thick", kind == "cascade"
    torch.manual_seed(0)
    np.random.seed(0)
    previous = str(folder / "previous") if is_cascade else None
    cases = nnUNetDatasetBlosc2(str(folder / "cases"), None, previous)
    image, _, _, properties = cases.load_case(cases.identifiers[0])
    side, labels = image.shape[1] * 2 // 3 // 8 * 8, list(properties["class_locations"])
    patch = [side // 4, side * 3 // 2, side * 3 // 2] if is_thick else [side] * 3
    turn = (-np.pi, np.pi) if is_thick else (-np.pi / 6, np.pi / 6)
    initial = get_patch_size(patch, turn, turn, turn, (0.85, 1.25))
    initial[0] = patch[0] if is_thick else initial[0]
    augment = nnUNetTrainer.get_training_transforms(
        patch, turn, [1, 0.5, 0.25], (0, 1, 2), is_thick, [False], is_cascade, labels
    )
    manager = LabelManager({"background": 0} | {str(label): label for label in labels}, None)
    loader = nnUNetDataLoader(cases, 2, initial, patch, manager, 0.33, transforms=augment)
    parts = {"images": [], "previous": [], "labels": []}
    for _ in range(batches):
        batch = next(loader)
        excerpt = batch["data"][:, :, ::4, ::4, ::4]
        parts["images"].append(excerpt[:, 0].clone())
        parts["previous"].append(excerpt[:, 1:].byte())
        parts["labels"].append(batch["target"][1])
    results = {name: torch.cat(part) for name, part in parts.items() if part[0].numel()}
    return results | {"next draws": torch.tensor([np.random.rand(), torch.rand(())])}
