"""Threat scoring."""
