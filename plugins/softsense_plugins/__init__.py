"""The built-in soft sensors, their learners and their physics."""
