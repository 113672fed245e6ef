# Orders flow from a producer through Kafka and the bridge into PostgreSQL. For a trial: Kafka has one node and no TLS.
#   export DELTAQ_HTTP_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/container/compose.yaml up --build

x-build: &build
  context: ../..
  dockerfile: deploy/container/Containerfile

x-confined: &confined
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.1.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: [kafka:/var/lib/kafka/data]

  # The bridge makes its own topics, but never the posting topic. The tool waits for the broker.
  posting-topic:
    image: apache/kafka:4.1.2
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: [--bootstrap-server=kafka:9092, --create, --if-not-exists, --topic=orders.postings]
    depends_on: [kafka]

  bridge:
    <<: *confined
    image: deltaq
    build: {<<: *build, target: bridge}
    # With the store's path, this lets a new container take the old one's lanes at once.
    hostname: bridge
    environment:
      KAFKA_BROKERS: kafka:9092
      DELTAQ_HTTP: 0.0.0.0:9480
      DELTAQ_HTTP_TOKEN: ${DELTAQ_HTTP_TOKEN:?choose a token for the monitor}
      DELTAQ_SCHEDULE: every 5s
    ports: ["127.0.0.1:9480:9480"]
    volumes: [../example:/etc/deltaq:ro, store:/var/lib/deltaq]
    stop_grace_period: 30s
    # The image has no HTTP client but bash.
    healthcheck:
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/$${DELTAQ_HTTP##*:} && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3
          && read -r _ status _ <&3 && [[ $$status == 200 ]]
      interval: 5s
      start_period: 60s
    depends_on:
      posting-topic: {condition: service_completed_successfully}

  # Creates and changes an order every second, and cancels every third. Each that stays is worth 174.00.
  producer:
    <<: *confined
    image: deltaq-producer
    build: {<<: *build, target: bridge}
    entrypoint: [tini, -g, --, bash, -c]
    command:
      - |
        cd /etc/deltaq
        for ((order = 1; ; order++)); do
          steps=(created.jsonl changed.jsonl)
          ((order % 3)) || steps+=(cancelled.jsonl)
          sed "s/A-1/$$EPOCHSECONDS-$$order/g" "$${steps[@]}" >/tmp/order.jsonl
          deltaq post orders /tmp/order.jsonl
          sleep 1
        done
    environment:
      KAFKA_BROKERS: kafka:9092
    volumes: [../example:/etc/deltaq:ro]
    depends_on:
      bridge: {condition: service_healthy}

  warehouse:
    image: postgres:17
    environment:
      POSTGRES_USER: warehouse
      POSTGRES_PASSWORD: &password ${WAREHOUSE_PASSWORD:-warehouse}
    volumes: [warehouse:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=warehouse]
      interval: 5s
      start_period: 60s

  # After any failure, the loader only has to run again.
  loader:
    <<: *confined
    image: deltaq-loader
    build: {<<: *build, target: loader}
    entrypoint: [tini, -g, --, bash, -c]
    command: ["while true; do /usr/share/deltaq/warehouse/load.py orders; sleep 5; done"]
    environment:
      KAFKA_BROKERS: kafka:9092
      PGHOST: warehouse
      PGUSER: warehouse
      PGPASSWORD: *password
    volumes: [../example:/etc/deltaq:ro]
    depends_on:
      bridge: {condition: service_healthy}
      warehouse: {condition: service_healthy}

volumes:
  kafka:
  store:
  warehouse:
