"""Files as people save them, and the files that softsense writes."""
