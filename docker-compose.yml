# Run scripts/secrets once, and then `docker compose up --detach`. See docs/deployment.md.
name: hotwash

x-settings: &settings
  HOTWASH_DATABASE_URL: postgresql://hotwash:${POSTGRES_PASSWORD:?run scripts/secrets}@postgres:5432/hotwash
  HOTWASH_BROKER_URL: redis://:${REDIS_PASSWORD:?run scripts/secrets}@redis:6379/0

x-container: &container
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-service: &service
  <<: *container
  build:
    context: .
    dockerfile: deploy/Dockerfile
    target: service
  environment: *settings
  stop_grace_period: 20s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 15s
  timeout: 10s
  start_period: 60s
  start_interval: 2s

services:
  orchestrator:
    <<: *service
    command: [hotwash, serve, orchestrator, --host, 0.0.0.0, --port, "8600"]
    environment:
      <<: *settings
      HOTWASH_TOKEN: ${HOTWASH_TOKEN:?run scripts/secrets}
      HOTWASH_SCORER_URL: http://scorer:8601
    ports: ["${HOTWASH_BIND:-127.0.0.1}:${HOTWASH_PORT:-8600}:8600"]
    volumes: ["orchestrator:/state"]
    healthcheck:
      <<: *checks
      test: [CMD, hotwash, health, orchestrator, --port, "8600"]

  scorer:
    <<: *service
    command: [hotwash, serve, scorer, --host, 0.0.0.0, --port, "8601"]
    environment:
      HOTWASH_DATABASE_URL: postgresql://hotwash:${POSTGRES_PASSWORD:?run scripts/secrets}@postgres:5432/hotwash
    ports: ["${HOTWASH_BIND:-127.0.0.1}:${HOTWASH_SCORER_PORT:-8601}:8601"]
    volumes: ["scorer:/state"]
    # It serves its cached models while the database is down, so it waits for nothing.
    depends_on: {}
    healthcheck:
      <<: *checks
      test: [CMD, hotwash, health, scorer, --port, "8601"]

  trainer:
    <<: *service
    build:
      context: .
      dockerfile: deploy/Dockerfile
      target: trainer
    command: [hotwash, serve, trainer]
    volumes: ["trainer:/state"]
    healthcheck:
      <<: *checks
      test: [CMD, hotwash, health, trainer]

  miner:
    <<: *service
    command: [hotwash, serve, miner]
    volumes: ["miner:/state"]
    healthcheck:
      <<: *checks
      test: [CMD, hotwash, health, miner]

  postgres:
    <<: *container
    image: postgres:15.14-bookworm
    user: postgres
    environment:
      POSTGRES_USER: hotwash
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/secrets}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hotwash]

  # Redis only wakes the workers, so it keeps nothing on disk.
  redis:
    <<: *container
    image: redis:7.2.11-bookworm
    user: redis
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" > /tmp/redis.conf && exec redis-server /tmp/redis.conf --save ""']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run scripts/secrets}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  flower:
    <<: *container
    profiles: [flower]
    image: mher/flower:2.0.1
    environment:
      CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?run scripts/secrets}@redis:6379/0
      FLOWER_BASIC_AUTH: admin:${FLOWER_PASSWORD:?run scripts/secrets}
    ports: ["127.0.0.1:5555:5555"]
    depends_on:
      redis: {condition: service_healthy}

  prometheus:
    <<: *container
    profiles: [prometheus]
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    secrets: [metrics_token]
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

secrets:
  metrics_token:
    environment: HOTWASH_METRICS_TOKEN

volumes:
  orchestrator:
  scorer:
  trainer:
  miner:
  postgres:
  prometheus:
