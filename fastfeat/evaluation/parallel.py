"""Run one job a split, on threads or on processes, whichever pays."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from joblib import parallel_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from fastfeat._threads import Item, Progress, Value, native_threads, ordered_map, thread_count
from fastfeat.evaluation.study import Study
from fastfeat.models.logistic import Logistic

# Each running split holds a copy of its training rows, so larger tables take one at a time.
PARALLEL_BYTES = 64 * 2**20
# Threads only queue for the GIL when a job is shorter than this.
THREAD_SECONDS = 0.012
# A process takes a second or two to start and import scikit-learn.
PROCESS_SECONDS = 5.0


@dataclass
class Fits:
    """Runs the fits of one evaluation, and counts them for ``progress``."""

    study: Study
    n_jobs: int | None
    progress: Progress | None = None
    done: int = 0
    total: int = 0

    def map(self, job: Callable[[Item], Value], items: Sequence[Item], model: Any) -> list[Value]:
        """``job`` of each item, in order. ``model`` is the estimator that the job fits."""
        self.total = max(self.total, self.done + len(items))
        results = []
        for result in self._run(job, items, model):
            results.append(result)
            self.done += 1
            if self.progress:
                self.progress(self.done, self.total)
        return results

    def is_quick(self, model: Any) -> bool:
        """Whether a fit takes milliseconds, and leaves the GIL for its arithmetic."""
        return isinstance(model, Logistic) and self.study.nbytes <= PARALLEL_BYTES

    def _run(
        self, job: Callable[[Item], Value], items: Sequence[Item], model: Any
    ) -> Iterator[Value]:
        workers = thread_count(self.n_jobs)
        # A network spreads one fit over the cores, or has the GPU to itself.
        if any(name.endswith("device") for name in model.get_params()):
            with native_threads(self.n_jobs):
                yield from map(job, items)
            return
        if self.study.nbytes > PARALLEL_BYTES:
            # Logistic's products are small, and BLAS threads would only spin between them.
            with threadpool_limits(1 if isinstance(model, Logistic) else workers):
                yield from map(job, items)
            return
        with threadpool_limits(1):
            start = time.perf_counter()
            yield from map(job, items[:1])
            seconds = time.perf_counter() - start
            rest = items[1:]
            workers = min(workers, len(rest))
            if workers > 1 and self.is_quick(model) and seconds > THREAD_SECONDS:
                yield from ordered_map(job, rest, workers)
            elif workers > 1 and seconds * len(rest) > PROCESS_SECONDS:
                # Most estimators hold the GIL, and some draw from NumPy's global generator.
                with parallel_config("loky", inner_max_num_threads=1):
                    yield from Parallel(workers, return_as="generator")(map(delayed(job), rest))
            else:
                yield from map(job, rest)
