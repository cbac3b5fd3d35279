"""`softsense dashboard`."""

from softsense.commands.run import ConfigFile


def dashboard(config: ConfigFile) -> None:
    """Write a Grafana dashboard for the configured models."""
    from softsense.errors import SoftsenseError

    raise SoftsenseError(f"No dashboard can be written for {config} yet.")
