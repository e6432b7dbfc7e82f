"""Cards, pictures, charts, widgets and the report."""
