"""Benchmarks. They need Linux. See docs/performance.md."""
