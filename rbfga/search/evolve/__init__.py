"""Populations, their fitness, their islands and their history."""
