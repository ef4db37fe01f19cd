"""Runs that are too long for the test suite. `scripts/soak` starts them."""
