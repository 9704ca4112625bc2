apiVersion: 1
providers:
  - name: matchbus
    folder: matchbus
    type: file
    options: {path: /etc/grafana/dashboards}
