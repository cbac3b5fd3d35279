"""Array functions: each correlation with its units, range and source."""
