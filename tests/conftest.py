from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """Return the folder of a public data set by name, or skip where it is absent."""

    def folder(name):
        if not (DATA / name).is_dir():
            pytest.skip(f"the public data set {name} is not in ../shared/data")
        return DATA / name

    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Escape the lone surrogates that some tests log, which pytest-xdist cannot send."""
    report = yield
    report.sections = [
        (name, text.encode(errors="backslashreplace").decode()) for name, text in report.sections
    ]
    return report
