apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - deployments.yaml
  - services.yaml
  - scaling.yaml
  - network.yaml
configMapGenerator:
  - name: settings
    literals:
      # terminationGracePeriodSeconds must stay above this.
      - MATCHBUS_GRACE_SECONDS=600
      - MATCHBUS_HOST=0.0.0.0
      - MATCHBUS_METRICS_HOST=0.0.0.0
      - MATCHBUS_METRICS_PORT=9100
