"""What the agent keeps in `data_dir`: the journal of what came in, and the state that came of it."""
