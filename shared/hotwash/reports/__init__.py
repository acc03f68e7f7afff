"""A report as terminal text, figures and HTML."""
