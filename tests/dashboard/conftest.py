import threading

import pytest

from paretune.dashboard import server
from paretune.dashboard.live import Store


@pytest.fixture
def storage(tmp_path):
    return tmp_path / "tune.db"


@pytest.fixture
def serve(storage):
    """Start the dashboard of the store on loopback, and return its port."""
    running = []

    def start():
        listener = server.listen(server.LOOPBACK, 0)
        own = server.server_for(
            server.application(Store(storage), None, server.host_names(server.LOOPBACK, ()))
        )
        thread = threading.Thread(target=own.run, args=([listener],))
        thread.start()
        running.append((own, thread))
        return listener.getsockname()[1]

    yield start
    for own, thread in running:
        own.should_exit = True
        thread.join()
