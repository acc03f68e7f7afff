"""One Gaussian-process core, and its predictor."""
