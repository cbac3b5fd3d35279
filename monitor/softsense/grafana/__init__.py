"""Grafana dashboards and alert rules, in InfluxQL."""
