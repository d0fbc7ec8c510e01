"""The optional libraries, and the error that says how to get one."""

from collections.abc import Iterator
from contextlib import contextmanager

# As in pyproject.toml, which a test checks.
REQUIREMENTS = {
    "dashboard": ["plotly>=5.18", "starlette>=1.7", "uvicorn>=0.30"],
    "dask": ["distributed>=2025.1"],
    "demo": ["plotly>=5.18", "scikit-learn>=1.6"],
    "lightgbm": ["lightgbm>=4.6"],
    "lightning": ["lightning>=2.6"],
    "mlflow": ["mlflow-skinny>=3.1"],
    "optuna": ["optuna>=4.5"],
    "parquet": ["duckdb>=1.1"],
    "plot": ["plotly>=5.18"],
    "postgres": ["psycopg[binary]>=3.2"],
    "ray": ["ray>=2.40"],
    "sklearn": ["scikit-learn>=1.6"],
    "slurm": ["submitit>=1.5.2"],
    "torch": ["torch>=2.6"],
    "transformers": ["accelerate>=1.1", "transformers>=5"],
    "xgboost": ["xgboost>=3"],
}


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of `feature`, so that a missing or outdated library is named with its remedy."""
    try:
        yield
    except ImportError as error:
        # Naming the libraries works however paretune was installed; its own name is not on PyPI.
        libraries = " ".join(f'"{requirement}"' for requirement in REQUIREMENTS[extra])
        remedy = f"Install it with: pip install {libraries}"
        raise type(error)(f"{feature} needs the extra {extra!r} ({error}). {remedy}") from error
