"""Running an objective on a trial: here, in local processes, or on a cluster."""
