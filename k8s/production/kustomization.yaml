# For a Redis that you run or rent. Change the image, the networks and the host in ingress.yaml.
# See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: matchbus
resources:
  - ../base
  - ../monitoring
  - ingress.yaml
  - redis.yaml
images:
  - {name: matchbus, newName: registry.example.com/matchbus, newTag: 0.1.0}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      # The addresses of the ingress controller's pods, as narrowly as you can.
      - MATCHBUS_TRUSTED_PROXIES=10.0.0.0/8
      - MATCHBUS_FORWARDED_HEADER=X-Forwarded-For
