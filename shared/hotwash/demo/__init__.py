"""Seeded generators of synthetic, plainly notional tables."""
