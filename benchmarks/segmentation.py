"""Segmenting one scan with networks of the real widths, from start to exit, plain and launched."""

import os
import re
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import nibabel
import numpy as np

from benchmarks import report
from benchmarks.commands import LAUNCHER
from benchmarks.contest import ROOT, Row
from devkit import datasets, real_models, volumes

PROGRAMS = {
    "TotalSegmentator, --fast": ["totalsegmentator_prediction", "fast"],
    "TotalSegmentator, 1.5 mm": ["totalsegmentator_prediction", "full"],
    "MONAI's sliding window, cleaning and scores": ["monai_inference"],
}
PREDICTIONS = {
    "nnUNetv2_predict": [1, "-f", 0],
    "nnUNetv2_predict, no mirroring": [1, "-f", 0, "--disable_tta"],
    "nnUNetv2_predict, no mirroring, five folds": [1, "--disable_tta"],
    "nnUNetv2_predict, no mirroring, thick slices": [2, "-f", 0, "--disable_tta"],
}


def _write_files(folder: Path) -> None:
    results = folder / "results"
    real_models.write_scan(folder / "scans/chest_0000.nii.gz")
    real_models.write_scan(folder / "body.nii.gz", (400, 400, 500), (256, 256, 200))
    real_models.write_model(results, 1, real_models.CUBES, folds=5)
    real_models.write_model(results, 2, real_models.THICK)
    real_models.write_model(results, 297, real_models.FAST, 118)
    for dataset, classes in zip(range(291, 296), (25, 27, 19, 24, 27), strict=True):
        real_models.write_model(results, dataset, real_models.CUBES, classes)
    real_models.write_scan(folder / "scan.nii", size=(192, 192, 128))
    np.save(folder / "truth.npy", volumes.organs((192, 192, 128), 8).numpy())


def _words(name: str, folder: Path) -> list[Any]:
    if name in PROGRAMS:
        program, *options = PROGRAMS[name]
        result = folder / "result.npz"
        return [sys.executable, "-m", "devkit.programs", program, folder, result, *options]
    words = [Path(sys.executable).with_name("nnUNetv2_predict"), "-i", folder / "scans"]
    return [
        *words,
        "-o",
        folder / "out",
        "-c",
        "3d_fullres",
        "-device",
        "cpu",
        "-d",
        *PREDICTIONS[name],
    ]


def _megabytes() -> float:
    """Of the whole machine, without files. A sum over processes would count forked pages twice."""
    kinds = re.findall(r"^(?:AnonPages|Shmem): +(\d+)", Path("/proc/meminfo").read_text(), re.M)
    return sum(map(int, kinds)) / 1024


def _run(name: str, folder: Path, is_launched: bool) -> tuple[dict[str, Any], np.ndarray]:
    words = [*LAUNCHER, "run", "--report"] * is_launched + _words(name, folder)
    # The launcher would turn huge pages on, so the plain command gets them too.
    environment = os.environ | datasets.nnunet_environment(folder) | {"THP_MEM_ALLOC_ENABLE": "1"}
    environment["TOTALSEG_HOME_DIR"] = str(folder)
    log, before, start, peak = folder / "log.txt", _megabytes(), perf_counter(), 0.0
    with log.open("w") as file:
        process = subprocess.Popen(
            [*map(str, words)], cwd=ROOT, env=environment, stdout=file, stderr=file
        )
        while process.poll() is None:
            peak = max(peak, _megabytes() - before)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
    costs = {"seconds": perf_counter() - start, "MB": peak}
    if process.returncode:
        raise RuntimeError(f"{name} failed: {log.read_text()}")
    if is_launched:
        costs["report"] = log.read_text().rpartition("\nvolops: the command")[2]
        costs["in kernels"] = float(re.findall(r"([\d.]+) s in our kernels", costs["report"])[0])
    if name in PROGRAMS:
        return costs, np.load(folder / "result.npz")["labels"]
    return costs, np.array(nibabel.load(folder / "out/chest.nii.gz").dataobj)


def measure(options: Namespace) -> Iterator[Row]:
    with TemporaryDirectory() as path:
        _write_files(folder := Path(path))
        for name in filter(re.compile(options.filter).search, PREDICTIONS | PROGRAMS):
            (ours, labels), (plain, expected) = (_run(name, folder, way) for way in (True, False))
            assert len(np.unique(expected)) > 2
            difference = float((labels != expected).mean())
            yield {"name": name, "plain": plain, "launched": ours, "difference": difference}


def describe(rows: list[Row]) -> str:
    def line(row: Row) -> list[Any]:
        plain, ours = row["plain"], row["launched"]
        times = [plain["seconds"], ours["seconds"], plain["seconds"] / ours["seconds"]]
        return [row["name"], *times, ours["in kernels"], plain["MB"], ours["MB"], row["difference"]]

    header = ["command", "plain, s", "launched, s", "times faster", "in our kernels, s"]
    return report.table([*header, "peak MB", "launched", "labels that differ"], map(line, rows))
