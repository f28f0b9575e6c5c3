"""One function over many jobs, on all cores or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Arguments = ParamSpec("Arguments")
Job = TypeVar("Job")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 10
WORKERS_TIMEOUT_S = 120


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Iterator[Result]:
    """Yield `function(job)` for each job, in order, as the results arrive.

    The work runs in `workers` processes (by default one a core; 1 stays in this process), or on the Dask
    cluster whose scheduler is at `scheduler`. Give each job its own seed, and the results are the same
    however the work is split. An exception in a job is raised here.
    """
    jobs = list(jobs)
    if scheduler is not None:
        return _on_cluster(partial(_run, function), jobs, scheduler)
    if workers == 1 or len(jobs) <= 1:
        return (_run(function, job) for job in jobs)

    from joblib import Parallel, cpu_count, delayed

    # Without max_nbytes=None, large arrays would reach the workers read-only.
    pool = Parallel(n_jobs=min(workers or cpu_count(), len(jobs)), return_as="generator", max_nbytes=None)
    return pool(delayed(_run)(function, job) for job in jobs)


@cache
def thread_pools() -> "ThreadpoolController":
    """The thread pools of NumPy's and SciPy's linear algebra. Finding them is slow, so it is done once."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def on_one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Threads change the order of a sum, and so its last digits."""

    @wraps(function)
    def limited(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with thread_pools().limit(limits=1):
            return function(*arguments, **options)

    return limited


def _run(function: Callable[[Job], Result], job: Job) -> Result:
    return on_one_thread(function)(job)


def _on_cluster(function: Callable[[Job], Result], jobs: list[Job], scheduler: str) -> Iterator[Result]:
    try:
        from distributed import Client
    except ImportError as error:
        raise EarbenchError("A cluster needs Dask. Install Earbench with its `cluster` extra.") from error
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EarbenchError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKERS_TIMEOUT_S)
        except TimeoutError as error:
            raise EarbenchError(f"The Dask scheduler at {scheduler} has no workers.") from error
        # Bound inside a partial, a job is opaque: Dask would otherwise search it for keys and tasks.
        futures = [client.submit(partial(function, job), pure=False) for job in jobs]
        futures.reverse()
        while futures:
            yield futures.pop().result()
