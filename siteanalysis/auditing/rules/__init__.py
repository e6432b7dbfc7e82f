"""The built-in checks. Each is one decorated function, and `catalog` finds it without being told."""
