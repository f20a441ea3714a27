"""The limit on BLAS's threads holds only while it is wanted."""

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from etdtheory.algebra.blas import threads_for


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, "blas"):
        if counts() != {2}:
            pytest.skip("this BLAS has no threads to set")
        yield


@pytest.mark.parametrize(("size", "inside"), [(200, 1), (2000, 2)])
def test_the_users_setting_comes_back_even_after_an_error(size, inside):
    with pytest.raises(ZeroDivisionError), threads_for(size):
        assert counts() == {inside}
        raise ZeroDivisionError
    assert counts() == {2}


def test_callers_that_overlap_leave_no_limit_behind():
    first, second = threads_for(200), threads_for(200)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert counts() == {2}
