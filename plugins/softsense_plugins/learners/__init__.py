"""Learners with scikit-learn's conventions, usable alone. Import each from its own module."""
