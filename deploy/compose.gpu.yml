# docker compose -f docker-compose.yml -f deploy/compose.gpu.yml up --detach
services:
  trainer:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
