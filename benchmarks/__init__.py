"""Speed and memory, each measured beside what it is compared with. See docs/performance.md."""
