"""What the daemon asks of Linux. These calls do nothing where there is no systemd, or no glibc."""

import ctypes
import os
import socket
from contextlib import suppress

_MALLOC_OPTIONS = {-8: 1, -3: 2**17}  # M_ARENA_MAX and M_MMAP_THRESHOLD


def keep_the_heap_compact() -> None:
    """Tell glibc to give freed memory back.

    By default glibc would keep, in pieces and for each thread, the tens of megabytes that a baseline fit frees.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, value in _MALLOC_OPTIONS.items():
            mallopt(option, value)


def return_free_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def tell_systemd(state: str) -> None:
    """Tell systemd that the daemon is ready, alive or stopping (sd_notify)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.sendto(state.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)
