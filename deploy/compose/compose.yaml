# ./make-secrets && docker compose up -d --build
name: softsense

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "5" }

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    entrypoint: [/bin/sh, /mosquitto/config/start.sh]
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    # It writes its queues to disk as it stops.
    stop_grace_period: 2m
    ports: ["${MQTT_ADDRESS:-127.0.0.1}:1883:1883"]
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - mosquitto:/mosquitto/data
    secrets: [mqtt_softsense, mqtt_gateway, mqtt_viewer]

  influxdb:
    <<: *service
    image: influxdb:2.7.12
    environment:
      DOCKER_INFLUXDB_INIT_MODE: setup
      DOCKER_INFLUXDB_INIT_ORG: softsense
      DOCKER_INFLUXDB_INIT_BUCKET: plant
      DOCKER_INFLUXDB_INIT_USERNAME: admin
      DOCKER_INFLUXDB_INIT_PASSWORD_FILE: /run/secrets/influxdb_admin
      INFLUXD_REPORTING_DISABLED: "true"
    stop_grace_period: 1m
    ports: ["${INFLUXDB_ADDRESS:-127.0.0.1}:8086:8086"]
    volumes:
      - ./influxdb:/docker-entrypoint-initdb.d:ro
      - influxdb:/var/lib/influxdb2
      - influxdb-config:/etc/influxdb2
    secrets: [influxdb_admin, influxdb_softsense, influxdb_grafana]
    healthcheck:
      test: [CMD, influx, ping, --host, "http://127.0.0.1:8086"]
      start_period: 2m

  grafana:
    <<: *service
    image: grafana/grafana:12.3.7
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_admin
      GF_SECURITY_SECRET_KEY__FILE: /run/secrets/grafana_key
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/alarms.json
      # Plants are offline.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    cap_drop: [ALL]
    ports: ["${GRAFANA_ADDRESS:-127.0.0.1}:3000:3000"]
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    secrets: [grafana_admin, grafana_key, influxdb_grafana]
    depends_on: [influxdb]

  agent:
    <<: *service
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    init: true
    read_only: true
    cap_drop: [ALL]
    tmpfs: [/tmp]
    stop_grace_period: 40s
    ports: ["${PAGE_ADDRESS:-127.0.0.1}:8080:8080"]
    volumes:
      # The folder, not the file: an editor that saves by renaming would leave the old file mounted.
      - ./agent:/etc/softsense:ro
      - agent:/var/lib/softsense
    secrets: [mqtt_softsense, influxdb_softsense, page_token]
    # For the order of stopping only. The agent keeps its results until the database answers.
    depends_on: [mosquitto, influxdb]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/alive'); assert c.getresponse().status == 200"]
      start_period: 2m

volumes:
  agent:
  grafana:
  influxdb:
  influxdb-config:
  mosquitto:

secrets:
  grafana_admin: { file: secrets/grafana_admin }
  grafana_key: { file: secrets/grafana_key }
  influxdb_admin: { file: secrets/influxdb_admin }
  influxdb_grafana: { file: secrets/influxdb_grafana }
  influxdb_softsense: { file: secrets/influxdb_softsense }
  mqtt_gateway: { file: secrets/mqtt_gateway }
  mqtt_softsense: { file: secrets/mqtt_softsense }
  mqtt_viewer: { file: secrets/mqtt_viewer }
  page_token: { file: secrets/page_token }
