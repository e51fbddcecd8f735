"""Segments many scans with nnU-Net on Dask, one scan for each task.

Start it, or each `dask worker`, with `volops run`.
"""

import argparse
import os
import threading
from pathlib import Path

import torch
from distributed import Client, LocalCluster, as_completed
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

ENDING = "_0000.nii.gz"


def segment(scan: Path, model: Path, out: Path, cores: int) -> Path:
    # A predictor loads each fold's weights into its one network, so threads cannot share it.
    predictors = vars(threading.current_thread()).setdefault("predictors", {})
    if model not in predictors:
        torch.set_num_threads(cores)
        predictors[model] = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
        predictors[model].initialize_from_trained_model_folder(str(model), None)
    predictor, stem = predictors[model], out / scan.name.removesuffix(ENDING)
    # Unlike predict_from_files, this starts no processes, which a worker may not have.
    reader = predictor.plans_manager.image_reader_writer_class()
    image, properties = reader.read_images([str(scan)])
    predictor.predict_single_npy_array(image, properties, output_file_truncated=str(stem))
    return stem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help=f"a folder of files that end in {ENDING}")
    parser.add_argument("model", type=Path, help="the folder with plans.json and the folds")
    parser.add_argument("out", type=Path)
    parser.add_argument("--scheduler", help="its address; default: a cluster on this machine")
    parser.add_argument("--cores", type=int, default=2, help="for each scan")
    parser.add_argument("--threads", action="store_true", help="local workers share a process")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    cluster = options.scheduler or LocalCluster(
        n_workers=max(1, (os.cpu_count() or 1) // options.cores),
        threads_per_worker=1,
        processes=not options.threads,
        memory_limit=None,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
    )
    with Client(cluster) as client:
        scans = sorted(options.scans.resolve().glob(f"*{ENDING}"))
        folders = {"model": options.model.resolve(), "out": options.out.resolve()}
        for task in as_completed(client.map(segment, scans, cores=options.cores, **folders)):
            print(f"wrote {task.result()}")
    if not options.scheduler:
        cluster.close()


if __name__ == "__main__":
    main()
