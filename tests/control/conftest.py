import sys

import pytest


@pytest.fixture(autouse=True)
def seeded_on_one_thread():
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
        torch.set_num_threads(1)
