"""Keeps a single scan in this process, since workers would spend seconds on their imports."""

import multiprocessing
import sys
from multiprocessing import dummy
from operator import length_hint
from queue import Queue
from threading import Event
from typing import Any

from ._export import Overlay

_THREADS = Overlay(multiprocessing, get_context=lambda _: dummy)


def read_scans(
    original: Any,
    self: Any,
    input_list_of_lists: Any,
    seg_from_prev_stage_files: Any,
    output_filenames_truncated: Any,
    num_processes: int,
) -> Any:
    files = input_list_of_lists, seg_from_prev_stage_files, output_filenames_truncated
    if len(input_list_of_lists) != 1 or num_processes < 1:
        return original(self, *files, num_processes)
    read = sys.modules["nnunetv2.inference.data_iterators"].preprocess_fromfiles_save_to_queue
    plans = self.plans_manager, self.dataset_json, self.configuration_manager
    scans: Queue[Any] = Queue()
    try:
        read(*files, *plans, scans, Event(), Event(), self.verbose_preprocessing)
    except Exception:  # the worker fails too, and gives nnU-Net's own error
        return original(self, *files, num_processes)
    return iter([scans.get()])


def predict_scans(original: Any, self: Any, data_iterator: Any, *args: Any, **kwargs: Any) -> Any:
    if length_hint(data_iterator) != 1:
        return original(self, data_iterator, *args, **kwargs)
    # A call in another thread may get either kind of pool meanwhile, and is right with both.
    names = vars(sys.modules["nnunetv2.inference.predict_from_raw_data"])
    names["multiprocessing"] = _THREADS
    try:
        return original(self, data_iterator, *args, **kwargs)
    finally:
        names["multiprocessing"] = multiprocessing
