from threadpoolctl import threadpool_info, threadpool_limits

from hotwash.methods.threads import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_holds_until_its_last_user_leaves_and_then_is_lifted():
    with threadpool_limits(2, "blas"):
        with one_blas_thread:
            assert one_blas_thread(blas_threads)() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == {2}
