apiVersion: 1
datasources:
  - name: softsense
    uid: softsense-influxdb
    type: influxdb
    access: proxy
    url: http://influxdb:8086
    user: grafana
    jsonData:
      version: InfluxQL
      dbName: plant
      httpMode: POST
      timeInterval: 1s
    secureJsonData:
      password: $__file{/run/secrets/influxdb_grafana}
