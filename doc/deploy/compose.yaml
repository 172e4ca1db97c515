# From a checkout. Every command needs the password, and the database keeps the first that it is given.
#   export POSTGRES_PASSWORD=...
#   docker compose -f doc/deploy/compose.yaml up --detach --scale parse=3
#   docker compose -f doc/deploy/compose.yaml run --rm download seed example.org
x-worker: &worker
  build:
    context: ../..
    dockerfile_inline: |
      FROM python:3.13-slim
      COPY pyproject.toml README.md /source/
      COPY python /source/python
      COPY sql /source/sql
      RUN pip install --no-cache-dir "/source[s3]"
      USER nobody
      ENTRYPOINT ["ampelopsis"]
  environment:
    AMPELOPSIS_DBHOST: database
    AMPELOPSIS_DBUSER: ampelopsis
    AMPELOPSIS_DBPASS: ${POSTGRES_PASSWORD:?}
    AMPELOPSIS_LOG_FORMAT: json
  depends_on:
    database:
      condition: service_healthy
  restart: unless-stopped

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: ampelopsis
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - crawl:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username ampelopsis
      interval: 2s
    restart: unless-stopped
  download:
    <<: *worker
    command: download --follow
  parse:
    <<: *worker
    command: parse --follow
  metrics:
    <<: *worker
    command: metrics --port 9464 --bind 0.0.0.0
    ports:
      - 127.0.0.1:9464:9464

volumes:
  crawl:
