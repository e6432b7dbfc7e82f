"""Passages of a site, and finding the ones that answer a question. Nothing here needs a language model."""
