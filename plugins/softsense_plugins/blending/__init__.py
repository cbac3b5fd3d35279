"""What a blend of coals would be like, and the cheapest that meets limits."""
