"""Figures. Each `_figure` function returns a matplotlib `Figure`, and none touches pyplot's global state."""

from rbfga.plots.accuracy import confusion_figure, predicted_figure, residuals_figure
from rbfga.plots.animation import save_animation
from rbfga.plots.fit import can_draw_fit, fit_figure
from rbfga.plots.progress import convergence_figure, fitness_figure
from rbfga.plots.search import front_figure, relevance_figure
from rbfga.plots.style import save

__all__ = [
    "can_draw_fit",
    "confusion_figure",
    "convergence_figure",
    "fit_figure",
    "fitness_figure",
    "front_figure",
    "predicted_figure",
    "relevance_figure",
    "residuals_figure",
    "save",
    "save_animation",
]
