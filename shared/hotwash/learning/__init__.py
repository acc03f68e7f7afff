"""What the analyses share: models as arrays, encoders, folds, and the set-up of the libraries."""
