"""samepad and its peers, timed in one run: make bench."""
