# For a Redis and a PostgreSQL that you run or rent. Change the image, the networks and the host in
# ingress.yaml. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: matchbus
resources:
  - ../base
  - ../monitoring
  - ingress.yaml
  - redis.yaml
  - postgres.yaml
images:
  - {name: matchbus, newName: registry.example.com/matchbus, newTag: 0.2.0}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      # Every private network, where any ingress controller or node is. Narrow it if you can, and add
      # the public address of a balancer that puts its own in X-Forwarded-For.
      - MATCHBUS_TRUSTED_PROXIES=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7
      - MATCHBUS_FORWARDED_HEADER=X-Forwarded-For
