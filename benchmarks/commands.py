"""Whole programs and nnU-Net's own commands, from start to exit, plain and under `volops run`."""

import json
import os
import pickle
import re
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import rmtree
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import blosc2
import nibabel
import numpy as np

from benchmarks import report
from benchmarks.contest import ROOT, Row
from devkit import datasets
from devkit.agreement import largest_difference

Arrays = dict[str, Any]
LAUNCHER = [sys.executable, "-c", "from torch_volops._cli.command import main; main()"]
PROGRAMS = [
    "microscopy",
    "nuclei",
    "vessels",
    "neuroimaging",
    "monai_scores",
    "monai_transforms",
    "monai_loss",
    "totalsegmentator_steps",
    "nnunet_loader usual",
    "nnunet_loader thick",
    "nnunet_loader cascade",
]
# A process's peak starts at its parent's, so a small one stands between us and the command.
_MEASURE_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@dataclass
class Command:
    name: str
    words: list[Any]
    outputs: Callable[[], Arrays]  # which also clears the way for the next run


def _plan(folder: Path) -> Command:
    def outputs() -> Arrays:
        prepared = folder / "preprocessed" / datasets.DATASET
        (prepared / "dataset_fingerprint.json").unlink()
        return {path.name: blosc2.open(path, "r")[:] for path in prepared.glob("*/*.b2nd")}

    options = ["-d", 1, "-c", "3d_fullres", "-np", 1, "-npfp", 1]
    return Command("nnUNetv2_plan_and_preprocess", options, outputs)


def _evaluate(folder: Path, truth: Path, files: list[Path]) -> Command:
    def outputs() -> Arrays:
        cases = json.loads((folder / "predictions/summary.json").read_text())["metric_per_case"]
        scores = [list(row.values()) for case in cases for row in case["metrics"].values()]
        return {"scores": np.array(scores)}

    words = [truth, folder / "predictions", "-djfile", files[0], "-pfile", files[1], "-np", 1]
    return Command("nnUNetv2_evaluate_folder", words, outputs)


def _labels_in(folder: Path) -> Arrays:
    labels = {path.name: np.array(nibabel.load(path).dataobj) for path in folder.glob("*.nii.gz")}
    rmtree(folder)
    return labels


def _postprocess(folder: Path, files: list[Path]) -> Command:
    from nnunetv2.postprocessing import remove_connected_components as module

    steps = [{"labels_or_regions": label} for label in range(1, 17)]
    functions = [module.remove_all_but_largest_component_from_segmentation] * len(steps)
    (folder / "steps.pkl").write_bytes(pickle.dumps((functions, steps)))
    words = ["-i", folder / "predictions", "-o", folder / "out"]
    words += ["-pp_pkl_file", folder / "steps.pkl"]
    words += ["-dataset_json", files[0], "-plans_json", files[1], "-np", 1]
    return Command("nnUNetv2_apply_postprocessing", words, partial(_labels_in, folder / "out"))


def _commands(folder: Path) -> Iterator[Command]:
    result = folder / "result.npz"
    for program in PROGRAMS:
        name, *options = program.split()
        words = ["-m", "devkit.programs", name, folder, result, *options]
        yield Command(program, words, lambda: dict(np.load(result)))
    raw, files = folder / "raw" / datasets.DATASET, ["dataset.json", "plans.json"]
    described = [folder / "model" / name for name in files]
    yield _plan(folder)
    yield _evaluate(folder, raw / "labelsTr", described)
    yield _postprocess(folder, described)


def _run(command: Command, folder: Path, is_launched: bool) -> tuple[list[float], Arrays]:
    """Its seconds from start to exit, those of the job alone, and its peak MB."""
    scripts, is_program = Path(sys.executable).parent, command.name in PROGRAMS
    words = [sys.executable if is_program else scripts / command.name, *command.words]
    words = [*LAUNCHER, "run"] * is_launched + words
    environment = os.environ | datasets.nnunet_environment(folder)
    # The launcher would turn huge pages on, so the plain command gets them too.
    environment |= {"PYTHONPROFILEIMPORTTIME": "1", "THP_MEM_ALLOC_ENABLE": "1"}
    start = perf_counter()
    done = subprocess.run(
        [sys.executable, "-E", "-c", _MEASURE_PEAK, *map(str, words)],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
    )
    seconds = perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{command.name} failed: {re.sub('import time:.*.', '', done.stderr)}")
    outputs = command.outputs()
    imports = sum(map(int, re.findall(r"import time: +(\d+)", done.stderr))) / 1e6
    job = float(outputs.pop("seconds", seconds - imports))
    return [seconds, job, int(done.stdout.split()[-1]) / 1024], outputs


def measure(options: Namespace) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        datasets.write_volumes(folder)
        datasets.write_cases(folder)
        datasets.write_raw_dataset(folder, cases=9)
        _run(_plan(folder), folder, True)
        datasets.write_untrained_model(folder)
        for command in _commands(folder):
            if re.search(options.filter, command.name):
                yield _race(command, folder, options.turns)


def _race(command: Command, folder: Path, turns: int) -> Row:
    costs: dict[bool, list[list[float]]] = {False: [], True: []}
    for _ in range(turns):
        outputs = {}
        for is_launched, runs in costs.items():
            cost, outputs[is_launched] = _run(command, folder, is_launched)
            runs.append(cost)
        difference = largest_difference(outputs[True], outputs[False])
    plain, launched = (
        [round(median(column), 3) for column in zip(*runs, strict=True)] for runs in costs.values()
    )
    return {"name": command.name, "plain": plain, "launched": launched, "difference": difference}


def describe(rows: list[Row]) -> str:
    def line(row: Row) -> Iterator[Any]:
        yield row["name"]
        (whole, job, peak), ours = row["plain"], row["launched"]
        yield from (whole, whole / ours[0], job, job / ours[1], peak, ours[2], row["difference"])

    header = ["command", "start to exit, s", "times faster", "without imports, s", "times faster"]
    header += ["peak MB", "launched", "difference"]
    return report.table(header, (list(line(row)) for row in rows))
