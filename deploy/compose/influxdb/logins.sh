#!/bin/sh
# Runs once, on an empty volume. Unlike a token, a 1.x login can be given a password made beforehand.
set -eu
bucket=$DOCKER_INFLUXDB_INIT_BUCKET_ID

influx v1 auth create --username softsense --password "$(cat /run/secrets/influxdb_softsense)" \
    --read-bucket "$bucket" --write-bucket "$bucket"
influx v1 auth create --username grafana --password "$(cat /run/secrets/influxdb_grafana)" \
    --read-bucket "$bucket"
