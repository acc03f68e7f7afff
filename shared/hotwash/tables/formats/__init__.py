"""One module for each file format. Each yields `Cells`."""
