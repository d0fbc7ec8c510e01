"""Forecasts of where unfinished training runs will end."""
