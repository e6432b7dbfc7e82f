"""What the benchmarks share."""

# Documentation sites as Debian packages them, on the loopback ports where `sites/real-sites start` serves them.
SITES = {
    "postgres": "http://127.0.0.1:8102/",
    "python": "http://127.0.0.1:8101/",
    "django": "http://127.0.0.1:8103/",
    "sqlite": "http://127.0.0.1:8104/",
    "java": "http://127.0.0.1:8105/",
}
