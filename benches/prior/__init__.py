"""What earlier studies, presets and the rerun of finalists save, and the studies that presets ship."""
