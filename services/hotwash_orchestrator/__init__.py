"""Ingest, labeling campaigns, the jobs API and the web console."""
