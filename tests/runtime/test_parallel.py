import cv2
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gmmtex.errors import InputError
from gmmtex.runtime.parallel import run_tasks


def thread_counts(_=None):
    return {cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_task_has_one_thread_and_the_counts_return_afterwards(n_jobs):
    with threadpool_limits(2):
        before = thread_counts()
        assert list(run_tasks(thread_counts, range(6), n_jobs=n_jobs)) == [{1}] * 6
        assert thread_counts() == before != {1}
        with pytest.raises(ZeroDivisionError):
            list(run_tasks(lambda task: 1 / task, [1, 0, 1], n_jobs=n_jobs))
        assert thread_counts() == before


def test_results_come_in_order_and_zero_jobs_are_refused():
    assert list(run_tasks(str, range(50), n_jobs=3)) == [str(n) for n in range(50)]
    with pytest.raises(InputError, match="jobs cannot be 0"):
        list(run_tasks(str, [1], n_jobs=0))
