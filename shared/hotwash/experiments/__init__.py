"""Run plans."""
