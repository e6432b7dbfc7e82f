"""URLs to responses: what to request, in which order, and how."""
