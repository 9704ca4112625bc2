# The usual ports of Redis, of Redis with TLS and of Sentinel. Add a `to` with your servers' network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-redis}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: matchbus}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 6379}, {port: 6380}, {port: 26379}]
