global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: matchbus
    # Under both Compose and Kubernetes, a role's name resolves to all its processes.
    # The name `api` is taken by a balanced Service.
    dns_sd_configs:
      - names: [gateway, worker, lobby, matchmaker, jobs, api-pods]
        type: A
        port: 9100
        refresh_interval: 10s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        regex: ([a-z]+)(-pods)?
        target_label: role
