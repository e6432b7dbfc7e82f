"""What the benchmarks share."""

import json
import subprocess
from statistics import median

# Documentation sites as Debian packages them, on the loopback ports where `sites/real-sites start` serves them.
SITES = {
    "postgres": "http://127.0.0.1:8102/",
    "python": "http://127.0.0.1:8101/",
    "django": "http://127.0.0.1:8103/",
    "sqlite": "http://127.0.0.1:8104/",
    "java": "http://127.0.0.1:8105/",
}


def measure(*command, runs=1):
    """Run a command that prints a JSON object of numbers, each time in a new process, and take the medians."""
    outputs = [subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout for _ in range(runs)]
    results = [json.loads(output.splitlines()[-1]) for output in outputs]
    return {name: median(result[name] for result in results) for name in results[0]}


def print_table(rows):
    """Print dicts as a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    for cells in [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]:
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)
