apiVersion: v1
kind: Service
metadata:
  name: softsense
spec:
  # Headless: each agent has its own assets, so a request must name its pod.
  clusterIP: None
  selector:
    app.kubernetes.io/name: softsense
  ports:
    - name: web
      port: 8080
      targetPort: web
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: softsense
spec:
  serviceName: softsense
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: softsense
  template:
    metadata:
      labels:
        app.kubernetes.io/name: softsense
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: softsense
      containers:
        - name: agent
          image: softsense
          args: [run, "/etc/softsense/$(POD_NAME).toml"]
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
          envFrom:
            - configMapRef: { name: softsense-servers }
          ports:
            - name: web
              containerPort: 8080
          # Not /health: it fails while the broker or database is down, which no restart mends, and
          # that is when the page is wanted. The page opens once the journal is worked off.
          startupProbe:
            httpGet: { path: /alive, port: web }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          livenessProbe:
            httpGet: { path: /alive, port: web }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/softsense }
            - { name: config, mountPath: /etc/softsense, readOnly: true }
            - { name: secrets, mountPath: /run/secrets/softsense, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: softsense }
        - name: secrets
          secret: { secretName: softsense }
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Above the default outbox of 5 GB and history of 500 MB.
          requests: { storage: 10Gi }
