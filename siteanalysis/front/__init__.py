"""The methods of Site, by subject."""
