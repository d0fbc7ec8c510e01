"""One BLAS thread for the samplers' small products.

BLAS threads spin while they wait for each other. On a machine whose cores are busy training, that makes a
small product a hundred times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock
from typing import Any

# The limit holds for the whole process, so two threads must not restore each other's.
_limiting = RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _limiting, _libraries().limit(limits=1):
        yield


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
