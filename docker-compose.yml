# Every service on its own. docs/operating.md says what to put in `.env`; then: docker compose up --scale tester=8
name: patchtrail

x-ledger: &ledger
  PATCHTRAIL_LEDGER_ADDRESS: ledger-store:8421
  PATCHTRAIL_SERVICE_TOKEN: ${PATCHTRAIL_SERVICE_TOKEN:?set it to the output of openssl rand -hex 24}
  OTEL_EXPORTER_OTLP_ENDPOINT:

x-bus: &bus
  <<: *ledger
  PATCHTRAIL_NATS_URL: nats://${PATCHTRAIL_NATS_TOKEN:?set it to the output of openssl rand -hex 24}@nats:4222

x-model-name: &model-name
  PATCHTRAIL_MODEL:
  PATCHTRAIL_MODEL_ANALYZER:
  PATCHTRAIL_MODEL_DIAGNOSER:
  PATCHTRAIL_MODEL_PLANNER:
  PATCHTRAIL_MODEL_CODER:
  PATCHTRAIL_MODEL_REVIEWER:
  PATCHTRAIL_MODEL_CLASSIFIER:
  PATCHTRAIL_EFFORT:
  PATCHTRAIL_OUTPUT_LIMIT:
  OPENAI_BASE_URL:
  ANTHROPIC_BASE_URL:
  GOOGLE_GEMINI_BASE_URL:
  AZURE_OPENAI_ENDPOINT:
  OPENROUTER_BASE_URL:
  AWS_REGION:
  AWS_ENDPOINT_URL_BEDROCK_RUNTIME:

x-forge: &forge
  PATCHTRAIL_FORGE:
  PATCHTRAIL_FORGE_URL:
  PATCHTRAIL_FORGE_FORK:
  PATCHTRAIL_HANDLE:
  PATCHTRAIL_COMMENTS:

x-part: &part
  image: patchtrail
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A little longer than the drain.
  stop_grace_period: 610s
  environment: *bus
  depends_on:
    ledger-store: {condition: service_healthy}

# Model stages hold the model key, so the commands that they ask for run in a container that holds none.
x-model-stage: &model-stage
  <<: *part
  environment:
    <<: [*bus, *model-name]
    OPENAI_API_KEY:
    OPENAI_CUSTOM_HEADERS:
    ANTHROPIC_API_KEY:
    ANTHROPIC_CUSTOM_HEADERS:
    GOOGLE_API_KEY:
    GEMINI_API_KEY:
    GOOGLE_CUSTOM_HEADERS:
    AZURE_OPENAI_API_KEY:
    AZURE_OPENAI_CUSTOM_HEADERS:
    OPENROUTER_API_KEY:
    OPENROUTER_CUSTOM_HEADERS:
    AWS_BEARER_TOKEN_BEDROCK:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    AWS_BEDROCK_CUSTOM_HEADERS:
    PATCHTRAIL_SANDBOX_ADDRESS: sandbox-runner:8422
  depends_on:
    sandbox-runner: {condition: service_healthy}

# bubblewrap needs user namespaces and mounts inside them, which Docker's default profiles refuse.
x-with-sandbox: &with-sandbox
  <<: *part
  security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: patchtrail
      POSTGRES_PASSWORD: ${PATCHTRAIL_DATABASE_PASSWORD:?set it to the output of openssl rand -hex 24}
    # A failed statement may hold users' text.
    command: [postgres, --log_min_error_statement=panic, --jit=off]
    volumes: ["ledger:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=patchtrail]
      interval: 2s
      retries: 30

  nats:
    image: nats:2.11-alpine
    restart: unless-stopped
    command: [nats-server, --config, /etc/nats/patchtrail.conf]
    configs: [{source: nats, target: /etc/nats/patchtrail.conf}]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      retries: 30

  ledger-store:
    <<: *part
    build: {context: ., dockerfile: deploy/Dockerfile}
    command: [serve, ledger-store]
    environment:
      <<: *bus
      PATCHTRAIL_LEDGER_ADDRESS: 0.0.0.0:8421
      PATCHTRAIL_DATABASE_URL: postgresql://patchtrail:${PATCHTRAIL_DATABASE_PASSWORD:?}@postgres/patchtrail
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
      nats: {condition: service_healthy}

  gateway:
    <<: *part
    command: [serve, gateway]
    environment:
      <<: [*ledger, *model-name, *forge]
      PATCHTRAIL_TOKEN: ${PATCHTRAIL_TOKEN:?set it to the output of openssl rand -hex 24}
      PATCHTRAIL_ALLOW:
      PATCHTRAIL_PRICE:
      PATCHTRAIL_PRICE_ANALYZER:
      PATCHTRAIL_PRICE_DIAGNOSER:
      PATCHTRAIL_PRICE_PLANNER:
      PATCHTRAIL_PRICE_CODER:
      PATCHTRAIL_PRICE_REVIEWER:
      PATCHTRAIL_PRICE_CLASSIFIER:
      PATCHTRAIL_BUDGET_USD:
      PATCHTRAIL_DAILY_BUDGET_USD:
      PATCHTRAIL_MAX_TOKENS:
      PATCHTRAIL_MAX_ITERATIONS:
      PATCHTRAIL_MAX_MINUTES:
      PATCHTRAIL_TEST_TIMEOUT_S:
      PATCHTRAIL_MAX_CHANGED_LINES:
      PATCHTRAIL_PROTECTED:
      PATCHTRAIL_WEBHOOK_SECRET:
      # It only reads issues and repositories, so it does not get the token that can write.
      PATCHTRAIL_FORGE_TOKEN: ${PATCHTRAIL_FORGE_READ_TOKEN:-}
      PATCHTRAIL_GITHUB_APP_ID: ${PATCHTRAIL_GITHUB_READ_APP_ID:-}
      PATCHTRAIL_GITHUB_APP_KEY: ${PATCHTRAIL_GITHUB_READ_APP_KEY:-}
    ports: ["${PATCHTRAIL_PUBLISH:-127.0.0.1:8420}:8420"]

  tester:
    <<: *with-sandbox
    command: [serve, tester]
    environment:
      <<: *bus
      # One request at a time, so that a run's shards spread over all testers.
      PATCHTRAIL_SLOTS: 1

  sandbox-runner:
    <<: *with-sandbox
    command: [serve, sandbox-runner]
    environment:
      <<: *ledger
      PATCHTRAIL_SANDBOX_ADDRESS: 0.0.0.0:8422
      PATCHTRAIL_SANDBOX_HOSTS:

  patcher:
    <<: *part
    command: [serve, patcher]
    environment:
      <<: *bus
      PATCHTRAIL_SANDBOX_ADDRESS: sandbox-runner:8422

  pr-builder:
    <<: *part
    command: [serve, pr-builder]
    environment:
      <<: *bus
      PATCHTRAIL_SANDBOX_ADDRESS: sandbox-runner:8422

  publisher:
    <<: *part
    command: [serve, publisher]
    environment:
      <<: [*bus, *forge]
      PATCHTRAIL_SANDBOX_ADDRESS: sandbox-runner:8422
      PATCHTRAIL_FORGE_TOKEN:
      PATCHTRAIL_GITHUB_APP_ID:
      PATCHTRAIL_GITHUB_APP_KEY:

  analyzer: {<<: *model-stage, command: [serve, analyzer]}
  diagnoser: {<<: *model-stage, command: [serve, diagnoser]}
  planner: {<<: *model-stage, command: [serve, planner]}
  coder: {<<: *model-stage, command: [serve, coder]}
  challenger: {<<: *model-stage, command: [serve, challenger]}
  reviewer: {<<: *model-stage, command: [serve, reviewer]}
  classifier: {<<: *model-stage, command: [serve, classifier]}

  orchestrator: {<<: *part, command: [serve, orchestrator]}
  memory: {<<: *part, command: [serve, memory]}
  search: {<<: *part, command: [serve, search]}
  understanding: {<<: *part, command: [serve, understanding]}
  evaluator: {<<: *part, command: [serve, evaluator]}
  finalizer: {<<: *part, command: [serve, finalizer]}

configs:
  nats:
    content: |
      jetstream { store_dir: /tmp/nats }
      http: "127.0.0.1:8222"
      authorization { token: "${PATCHTRAIL_NATS_TOKEN:?}" }

networks:
  default:
  database: {internal: true}

volumes:
  ledger:
