"""Low-latency inference from models held in memory."""
