"""Training, model files, intervals and learning in service."""
