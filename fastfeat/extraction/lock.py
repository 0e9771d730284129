"""One run at a time in a folder of parts."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

LOCK = ".fastfeat.lock"
LEASE_SECONDS = 60.0


@contextmanager
def exclusive(fs: AbstractFileSystem, folder: str) -> Iterator[Callable[[], None]]:
    """Hold the folder, or refuse. Yields a check that it is still held."""
    name = f"{folder}/{LOCK}"
    if not isinstance(fs, LocalFileSystem):
        with _lease(fs, name) as check:
            yield check
        return
    try:
        # The operating system lets go of this lock when the process dies.
        held = filelock.FileLock(name).acquire(blocking=False)
    except filelock.Timeout:
        raise OSError(f"another run is writing to {folder}: wait for it to end") from None
    with held:
        yield lambda: None


@contextmanager
def _lease(fs: AbstractFileSystem, name: str) -> Iterator[Callable[[], None]]:
    """Object stores have no locks, so the owner keeps renewing a file that otherwise expires."""
    owner, folder = secrets.token_hex(8), fs.unstrip_protocol(fs._parent(name))
    ended, renewing = threading.Event(), threading.Lock()

    def holder() -> tuple[str, float]:
        fs.invalidate_cache(name)
        try:
            who, expiry = fs.cat_file(name).decode().split()
            return who, float(expiry)
        except (FileNotFoundError, ValueError):
            return "", 0.0

    def renew() -> None:
        fs.pipe_file(name, f"{owner} {time.time() + LEASE_SECONDS}".encode())

    def check() -> None:
        with renewing:
            if holder()[0] != owner:
                raise OSError(f"another run has taken over {folder}: wait for it to end")

    def keep_alive() -> None:
        while not ended.wait(LEASE_SECONDS / 4):
            with suppress(OSError), renewing:
                if holder()[0] == owner:
                    renew()

    if (left := holder()[1] - time.time()) > 0:
        raise OSError(
            f"another run is writing to {folder}: wait for it to end, "
            f"or for {left:.0f} s if it was killed"
        )
    renew()
    heartbeat = threading.Thread(target=keep_alive, daemon=True)
    heartbeat.start()
    try:
        yield check
    finally:
        ended.set()
        heartbeat.join()
        with suppress(OSError):
            check()
            fs.rm_file(name)
