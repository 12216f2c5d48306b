"""The network's formula, its kernels, the solve and the losses. Array maths that knows neither DEAP nor scikit-learn."""
