"""What enable() has asked for. It holds for all threads, but for one that recomputes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Setting(NamedTuple):
    is_on: bool = False
    cuda: bool = False


class _Thread(threading.local):
    own: Setting | None = None


shared = Setting()
thread = _Thread()


def current() -> Setting:
    return thread.own or shared


@contextmanager
def in_this_thread(setting: Setting | None) -> Iterator[None]:
    """None stands for the shared one."""
    before, thread.own = thread.own, setting
    try:
        yield
    finally:
        thread.own = before
