# Copy .env.example to .env, add a token, and run `docker compose up -d discord`. See docs/containers.md.
name: backtalk

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging: {driver: local} # Rotated, unlike the default.

x-backtalk: &backtalk
  <<: *confined
  build:
    context: .
    args: {GUIDE: "${BACKTALK_GUIDE:-off}"}
  init: true
  tmpfs: [/tmp]
  volumes: ["models:/models"]
  networks: [default, store]
  depends_on:
    store: {condition: service_healthy}
  stop_grace_period: 15s

# A variable with no value comes from .env. Each service lists its own, and so sees no other's secrets.
x-settings: &settings
  BACKTALK_REDIS_URL: redis://store:6379
  BACKTALK_REDIS_SCRUB: "true"
  BACKTALK_CONTACT:
  BACKTALK_GUIDE:
  BACKTALK_MAX_MESSAGES:
  BACKTALK_PLUGINS:
  BACKTALK_PREFIX:

x-bot-settings: &bot-settings
  <<: *settings
  BACKTALK_METRICS_PORT: "9100"
  BACKTALK_METRICS_HOST:

x-probe: &probe |
  import http.client, sys
  server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
  server.request("GET", "/health")
  sys.exit(server.getresponse().status != 200)

x-health: &health
  test: [CMD, python, -c, *probe, "9100"]
  interval: 30s
  timeout: 10s
  start_period: 1m

services:
  discord:
    <<: *backtalk
    profiles: [discord]
    command: [discord]
    healthcheck: *health
    environment:
      <<: *bot-settings
      BACKTALK_DISCORD_TOKEN:
      BACKTALK_DISCORD_SHARD_COUNT:
      BACKTALK_DISCORD_SHARDS:

  matrix:
    <<: *backtalk
    profiles: [matrix]
    command: [matrix]
    healthcheck: *health
    volumes: ["models:/models", "matrix:/data"]
    environment:
      <<: *bot-settings
      BACKTALK_MATRIX_HOMESERVER:
      BACKTALK_MATRIX_USER:
      BACKTALK_MATRIX_PASSWORD:
      BACKTALK_MATRIX_TOKEN:
      BACKTALK_MATRIX_RECOVERY_KEY:
      BACKTALK_MATRIX_INVITERS:

  xmpp:
    <<: *backtalk
    profiles: [xmpp]
    command: [xmpp]
    healthcheck: *health
    environment:
      <<: *bot-settings
      BACKTALK_XMPP_JID:
      BACKTALK_XMPP_PASSWORD:
      BACKTALK_XMPP_ROOMS:
      BACKTALK_XMPP_NICK:
      BACKTALK_XMPP_SERVER:

  bluesky:
    <<: *backtalk
    profiles: [bluesky]
    command: [bluesky]
    healthcheck: *health
    environment:
      <<: *bot-settings
      BACKTALK_BLUESKY_STREAM:
      BACKTALK_BLUESKY_API:
      BACKTALK_BLUESKY_DIRECTORY:

  web:
    <<: *backtalk
    profiles: [web]
    command: [web]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, *probe, "8765"]
    ports: ["127.0.0.1:8765:8765"]
    environment:
      <<: *settings
      BACKTALK_WEB_HOST: 0.0.0.0
      BACKTALK_WEB_TOKEN:

  # For one-off commands: `docker compose run --rm cli stats`.
  cli:
    <<: *backtalk
    profiles: [cli]
    restart: "no"
    networks: [store]
    logging: {driver: none} # Exports and backups go to standard output, which Docker would keep.
    environment: *settings

  store:
    <<: *confined
    image: valkey/valkey:9.1-alpine
    user: valkey
    networks: [store]
    volumes: ["store:/data"]
    working_dir: /data
    # A rewrite that a crash cut short leaves a file, with text that may be erased later.
    entrypoint: [sh, -c, 'umask 077 && rm -f temp-*.aof && exec valkey-server "$$@"', sh]
    command: >-
      --appendonly yes --appendfsync everysec --aof-use-rdb-preamble no --save ""
      --maxmemory ${BACKTALK_STORE_MEMORY:-1gb} --maxmemory-policy noeviction
      --slowlog-log-slower-than -1 --commandlog-request-larger-than -1 --commandlog-reply-larger-than -1
      --crash-log-enabled no --protected-mode no
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
      start_period: 10m # A large store takes a while to load.
    stop_grace_period: 1m

networks:
  store: {internal: true}

volumes:
  store:
  matrix:
  models:
