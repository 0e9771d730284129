"""One writer at a time for a table, on a local disk or an object store."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock
from fsspec import AbstractFileSystem

from fastfeat._files import is_local

LEASE_SECONDS = 60.0


@contextmanager
def exclusive(fs: AbstractFileSystem, name: str, target: object) -> Iterator[Callable[[], None]]:
    """Hold the lock file ``name`` for ``target``, or refuse. Yields a check that it is held."""
    if not is_local(fs):
        with _lease(fs, name, target) as check:
            yield check
        return
    try:
        # The operating system lets go of this lock when the process dies.
        held = filelock.FileLock(name).acquire(blocking=False)
    except filelock.Timeout:
        raise OSError(f"another run is writing to {target}: wait for it to end") from None
    with held:
        try:
            yield lambda: None
        finally:
            with suppress(OSError):
                fs.rm_file(name)


@contextmanager
def _lease(fs: AbstractFileSystem, name: str, target: object) -> Iterator[Callable[[], None]]:
    """Object stores have no locks, so the owner keeps renewing a file that otherwise expires."""
    owner = secrets.token_hex(8)
    ended, renewing = threading.Event(), threading.Lock()

    def holder() -> tuple[str, float]:
        fs.invalidate_cache(name)
        try:
            who, expiry = fs.cat_file(name).decode().split()
            return who, float(expiry)
        except FileNotFoundError, ValueError:
            return "", 0.0

    def renew(mode: str = "overwrite") -> None:
        fs.pipe_file(name, f"{owner} {time.time() + LEASE_SECONDS}".encode(), mode=mode)

    def check() -> None:
        with renewing:
            if holder()[0] != owner:
                raise OSError(f"another run has taken over {target}: wait for it to end")

    def keep_alive() -> None:
        while not ended.wait(LEASE_SECONDS / 4):
            with suppress(OSError), renewing:
                if holder()[0] == owner:
                    renew()

    if (left := holder()[1] - time.time()) > 0:
        raise OSError(
            f"another run is writing to {target}: wait for it to end, "
            f"or for {left:.0f} s if it was killed"
        )
    try:
        renew("overwrite" if fs.exists(name) else "create")
    except FileExistsError:
        raise OSError(f"another run is writing to {target}: wait for it to end") from None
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
