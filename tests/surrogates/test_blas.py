from threadpoolctl import threadpool_info, threadpool_limits

from paretune.surrogates.blas import _libraries, one_blas_thread


def test_the_limit_holds_inside_and_the_users_own_comes_back():
    def counts():
        paths = {library["filepath"] for library in _libraries().info()}
        return {library["num_threads"] for library in threadpool_info() if library["filepath"] in paths}

    with threadpool_limits(2, "blas"):
        before = counts()
        with one_blas_thread():
            assert counts() <= {1}
        assert counts() == before
