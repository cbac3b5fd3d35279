"""The outside world: MQTT, files, the local store, InfluxDB and notifications."""
