"""Asks an HTTP service on this host whether it is ready."""

import httpx


def is_ready(url: str) -> bool:
    try:
        # This sends no secret, and a certificate seldom names the loopback address.
        return httpx.get(f"{url}/readyz", verify=False, trust_env=False).is_success
    except httpx.TransportError:
        return False
