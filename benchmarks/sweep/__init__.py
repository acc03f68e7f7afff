"""Times the whole product: every analysis, route and page, on tables of every shape."""
