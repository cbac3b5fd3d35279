apiVersion: 1
providers:
  - name: softsense
    folder: softsense
    type: file
    updateIntervalSeconds: 30
    options:
      path: /etc/grafana/dashboards
