"""samepad against the real frameworks: make conformance."""
