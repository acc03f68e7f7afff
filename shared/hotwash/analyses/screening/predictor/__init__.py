"""The parts of the fitted model. The scorer imports these, so they load no learning library."""
