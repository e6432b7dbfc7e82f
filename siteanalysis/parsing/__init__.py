"""HTML to links, metadata and text. Nothing here imports Polars, so worker processes start quickly."""
