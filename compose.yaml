# Every role, with Redis, PostgreSQL, Prometheus and Grafana. See docs/operations.md.
name: matchbus

x-role: &role
  build: .
  environment: &servers
    MATCHBUS_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
    MATCHBUS_DATABASE_URL: postgresql://matchbus:${POSTGRES_PASSWORD:?set it in .env}@postgres/matchbus
  # SIGINT leaves running matches in Redis, so they go on after `docker compose up`.
  stop_signal: SIGINT
  depends_on:
    redis: {condition: service_started}
    postgres: {condition: service_healthy}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gateway:
    <<: *role
    command: [gateway]
    ports:
      - ${LISTEN:-127.0.0.1}:8081:8081
      - ${LISTEN:-127.0.0.1}:7777-7779:7777-7779
  worker:
    <<: *role
    command: [worker]
  lobby:
    <<: *role
    command: [lobby]
  matchmaker:
    <<: *role
    command: [matchmaker]
  jobs:
    <<: *role
    command: [jobs]
  api:
    <<: *role
    profiles: [api]
    command: [api, --api-host, 0.0.0.0]
    environment:
      <<: *servers
      MATCHBUS_API_KEY: ${API_KEY:-}
    ports: ["127.0.0.1:8082:8082"]
    networks:
      default: {aliases: [api-pods]}

  redis:
    image: redis:7.4-alpine
    command:
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - noeviction
    volumes: ["redis:/data"]
    restart: unless-stopped

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: matchbus
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, matchbus]
      interval: 2s
      start_period: 60s
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./k8s/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./k8s/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
    volumes:
      - ./k8s/monitoring/datasources.yml:/etc/grafana/provisioning/datasources/matchbus.yml:ro
      - ./k8s/monitoring/providers.yml:/etc/grafana/provisioning/dashboards/matchbus.yml:ro
      - ./k8s/monitoring/dashboards:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  redis:
  postgres:
  prometheus:
