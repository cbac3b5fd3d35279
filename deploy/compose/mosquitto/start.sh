#!/bin/sh
# Each secret mqtt_NAME becomes the login NAME.
set -eu
umask 077

for secret in /run/secrets/mqtt_*; do
    printf '%s:%s\n' "${secret##*/mqtt_}" "$(cat "$secret")"
done > /tmp/passwords
mosquitto_passwd -U /tmp/passwords
# Mosquitto wants the list to be its own, and closed to others.
cat /mosquitto/config/access > /tmp/access

exec mosquitto -c /mosquitto/config/mosquitto.conf
