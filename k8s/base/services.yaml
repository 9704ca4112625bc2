apiVersion: v1
kind: List
items:
  # WebSockets and the browser client. The Ingress balances over it.
  - apiVersion: v1
    kind: Service
    metadata: {name: play-http}
    spec:
      selector: &gateway {app.kubernetes.io/name: matchbus, app.kubernetes.io/component: gateway}
      ports:
        - {name: http, port: 8081, targetPort: http}
  # The Worms protocols, which carry no secret. Native TCP carries passwords and tokens, so it stays
  # inside the cluster until you put TLS in front of it.
  - apiVersion: v1
    kind: Service
    metadata:
      name: play-tcp
      annotations:
        # 60 s by default, and a Worms client that waits in a room sends nothing.
        service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout: "4000"
    spec:
      type: LoadBalancer
      # Keeps the client's address, on a balancer that passes packets through.
      externalTrafficPolicy: Local
      selector: *gateway
      ports:
        - {name: tcp, port: 7777, targetPort: tcp}
        - {name: published, port: 7779, targetPort: published}
  - apiVersion: v1
    kind: Service
    metadata: {name: play-native}
    spec:
      selector: *gateway
      ports:
        - {name: native, port: 7778, targetPort: native}

  # A role's name resolves to all its pods, ready or not, which is how Prometheus finds them.
  - apiVersion: v1
    kind: Service
    metadata: {name: gateway}
    spec:
      <<: &headless
        clusterIP: None
        publishNotReadyAddresses: true
        ports:
          - {name: metrics, port: 9100, targetPort: metrics}
      selector: *gateway
  - apiVersion: v1
    kind: Service
    metadata: {name: worker}
    spec:
      <<: *headless
      selector: {app.kubernetes.io/name: matchbus, app.kubernetes.io/component: worker}
  - apiVersion: v1
    kind: Service
    metadata: {name: lobby}
    spec:
      <<: *headless
      selector: {app.kubernetes.io/name: matchbus, app.kubernetes.io/component: lobby}
  - apiVersion: v1
    kind: Service
    metadata: {name: matchmaker}
    spec:
      <<: *headless
      selector: {app.kubernetes.io/name: matchbus, app.kubernetes.io/component: matchmaker}
  - apiVersion: v1
    kind: Service
    metadata: {name: jobs}
    spec:
      <<: *headless
      selector: {app.kubernetes.io/name: matchbus, app.kubernetes.io/component: jobs}
  - apiVersion: v1
    kind: Service
    metadata: {name: api-pods}
    spec:
      <<: *headless
      selector: &api {app.kubernetes.io/name: matchbus, app.kubernetes.io/component: api}

  # For your own backend.
  - apiVersion: v1
    kind: Service
    metadata: {name: api}
    spec:
      selector: *api
      ports:
        - {name: api, port: 8082, targetPort: api}
