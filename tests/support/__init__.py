"""What the HTTP tests, the conformance run and the benchmarks share."""
