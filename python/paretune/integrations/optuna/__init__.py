"""Our samplers inside Optuna, and Optuna's studies as a warm start."""

from paretune.extras import needs_extra

with needs_extra("optuna", "the bridge to Optuna"):
    from paretune.integrations.optuna.sampler import OptunaSampler
    from paretune.integrations.optuna.warm_start import from_optuna

__all__ = ["OptunaSampler", "from_optuna"]
