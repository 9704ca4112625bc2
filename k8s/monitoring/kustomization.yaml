# A small Prometheus and Grafana. compose.yaml mounts the same settings, alerts and dashboards.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - servers.yaml
  - network.yaml
configMapGenerator:
  - name: prometheus
    files: [prometheus.yml, alerts.yml]
  - name: grafana
    files: [datasources.yml, providers.yml]
  - name: dashboards
    files:
      - dashboards/overview.json
      - dashboards/gateways.json
      - dashboards/workers.json
      - dashboards/matchmaking.json
