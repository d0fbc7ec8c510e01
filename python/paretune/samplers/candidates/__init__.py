"""Settings for a sampler to choose among: space-filling designs, and pools for a model to score."""
