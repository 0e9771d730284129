"""Connect to a running Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from fastfeat.errors import import_extra

CONNECT_SECONDS = 10


@contextmanager
def dask_cluster(address: str) -> Iterator[Executor]:
    """An executor on the scheduler at ``address``. Losing the cluster raises ``OSError``."""
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except (distributed.KilledWorker, CancelledError) as error:
            raise OSError(f"the Dask cluster lost a task for good: {error!r}") from error
