"""Dilates and blurs a Zarr volume a chunk at a time, to the result that it would have in memory."""

import argparse
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array
import numpy as np
import torch
import zarr

import torch_volops
from devkit.memory import peak_megabytes

RADIUS, SIGMA, CHUNK = 3, 1.5, 96
MARGIN = RADIUS + int(4 * SIGMA + 0.5)  # how far a result depends on its neighbours


def process(volume: np.ndarray) -> np.ndarray:
    dilated = torch_volops.dilate3d(torch.from_numpy(volume), torch_volops.ball(RADIUS))
    return torch_volops.gaussian_blur3d(dilated, SIGMA).numpy()


def process_in_chunks(source: Path, target: Path) -> None:
    volume = dask.array.from_zarr(source)
    # With no boundary, the ops see the volume's real border and apply their own rules there.
    result = volume.map_overlap(
        process, depth=MARGIN, boundary="none", meta=np.empty((0, 0, 0), volume.dtype)
    )
    stored = zarr.create_array(
        target, shape=volume.shape, chunks=volume.chunksize, dtype=volume.dtype
    )
    # Left to order the whole graph, Dask keeps ever more chunks for their neighbours.
    for corner in product(*(range(0, length, CHUNK) for length in volume.shape)):
        region = tuple(slice(start, start + CHUNK) for start in corner)
        stored[region] = result[region].compute(scheduler="synchronous")  # the ops are threaded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=3, default=[2048, 128, 128])
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        source, target = Path(folder, "source.zarr"), Path(folder, "target.zarr")
        dask.array.random.default_rng(0).random(options.size, np.float32, chunks=CHUNK).to_zarr(
            source
        )
        peak = peak_megabytes(lambda: process_in_chunks(source, target))
        whole = zarr.open_array(source)[:]
        if not np.array_equal(zarr.open_array(target)[:], process(whole)):
            sys.exit("the chunked result differs")
    print(f"{whole.nbytes / 2**20:.0f} MB took {peak:.0f} MB, and equals the whole's result")


if __name__ == "__main__":
    main()
