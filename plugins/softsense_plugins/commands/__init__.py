"""Commands that come with the built-in plugins."""
