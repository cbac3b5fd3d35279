"""One module a command. Each imports its heavy parts when it runs, to keep `--help` quick."""
