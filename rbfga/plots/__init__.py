"""Figures. Each function returns a matplotlib `Figure`, and none touches pyplot's global state."""

from rbfga.plots.style import save

__all__ = ["save"]
