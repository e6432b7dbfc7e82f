"""Numbered Parquet snapshots in a folder, and the journal of a crawl under way."""
