"""The formula, its kernels, the solve and the losses: array maths that knows neither DEAP nor scikit-learn."""
