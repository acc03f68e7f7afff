"""The steps of fitting a threat model that the paper's method and the default share."""
