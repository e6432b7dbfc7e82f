"""The tables of a crawl: their schemas, how they are built, and what is derived from them."""
