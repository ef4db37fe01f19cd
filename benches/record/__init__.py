"""What the flight record costs, and how fast it is replayed."""
