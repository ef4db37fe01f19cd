"""The scripted servers, as they run in their own processes."""
