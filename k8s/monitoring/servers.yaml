apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: prometheus}
    spec:
      strategy: {type: Recreate}
      selector:
        matchLabels: &prometheus {app.kubernetes.io/name: prometheus}
      template:
        metadata:
          labels: *prometheus
        spec:
          automountServiceAccountToken: false
          securityContext: &nobody
            runAsNonRoot: true
            runAsUser: 65534
            fsGroup: 65534
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: prometheus
              image: prom/prometheus:v3.5.0
              args:
                - --config.file=/etc/prometheus/prometheus.yml
                - --storage.tsdb.path=/prometheus
                - --storage.tsdb.retention.size=6GB
              ports:
                - {name: web, containerPort: 9090}
              readinessProbe:
                httpGet: {path: /-/ready, port: web}
              resources: &resources
                requests: {cpu: 50m, memory: 192Mi}
                limits: {memory: 1Gi}
              securityContext: &confined
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: settings, mountPath: /etc/prometheus}
                - {name: data, mountPath: /prometheus}
          volumes:
            - name: settings
              configMap: {name: prometheus}
            - name: data
              persistentVolumeClaim: {claimName: prometheus}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: prometheus}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 8Gi}
  - apiVersion: v1
    kind: Service
    metadata: {name: prometheus}
    spec:
      selector: *prometheus
      ports:
        - {name: web, port: 9090, targetPort: web}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: grafana}
    spec:
      selector:
        matchLabels: &grafana {app.kubernetes.io/name: grafana}
      template:
        metadata:
          labels: *grafana
        spec:
          automountServiceAccountToken: false
          securityContext: *nobody
          containers:
            - name: grafana
              image: grafana/grafana:12.1.0
              env:
                - name: GF_SECURITY_ADMIN_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: passwords, key: grafana}
                - name: GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH
                  value: /etc/grafana/dashboards/overview.json
              ports:
                - {name: web, containerPort: 3000}
              readinessProbe:
                httpGet: {path: /api/health, port: web}
              resources: *resources
              securityContext: *confined
              volumeMounts:
                - name: settings
                  subPath: datasources.yml
                  mountPath: /etc/grafana/provisioning/datasources/matchbus.yml
                - name: settings
                  subPath: providers.yml
                  mountPath: /etc/grafana/provisioning/dashboards/matchbus.yml
                - {name: dashboards, mountPath: /etc/grafana/dashboards}
                - {name: data, mountPath: /var/lib/grafana}
          volumes:
            - name: settings
              configMap: {name: grafana}
            - name: dashboards
              configMap: {name: dashboards}
            - name: data
              emptyDir: {}
  - apiVersion: v1
    kind: Service
    metadata: {name: grafana}
    spec:
      selector: *grafana
      ports:
        - {name: web, port: 3000, targetPort: web}
