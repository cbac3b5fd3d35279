"""The running service: it joins the adapters to the engine."""
