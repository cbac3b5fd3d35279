apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: softsense
resources:
  - agents.yaml
images:
  - name: softsense
    newName: registry.example.com/softsense
    newTag: 0.1.0
# One file for each replica, named after its pod.
replicas:
  - name: softsense
    count: 2
configMapGenerator:
  - name: softsense
    files:
      - softsense-0.toml
      - softsense-1.toml
    options:
      # The agents take up a changed file without a restart.
      disableNameSuffixHash: true
  - name: softsense-servers
    literals:
      - MQTT_URL=mqtt://broker.example.com:1883
      - INFLUXDB_URL=http://influxdb.example.com:8086
      - INFLUXDB_ORG=softsense
