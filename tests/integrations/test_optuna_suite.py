"""Optuna's own tests for a sampler, which it ships from version 5 on."""

import pytest

from paretune.integrations import OptunaSampler

suite = pytest.importorskip("optuna.testing.pytest_samplers")
pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


@pytest.mark.slow
class TestOptunasOwnSuite(
    suite.BasicSamplerTestCase, suite.RelativeSamplerTestCase, suite.MultiObjectiveSamplerTestCase
):
    @pytest.fixture
    def sampler(self):
        return lambda: OptunaSampler(seed=0)
