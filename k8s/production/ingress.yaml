# The controller must pass the Host header on, and let a socket be quiet for 60 s.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: play}
spec:
  tls:
    - hosts: [play.example.com]
      secretName: play-tls
  rules:
    - host: play.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: play-http
                port: {name: http}
