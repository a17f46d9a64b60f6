# A trial on one machine: Kafka, a worker, a synthetic feed and Prometheus. See docs/deployment.md.
name: pamas

x-pamas: &pamas
  build: .
  environment:
    PAMAS_BROKERS: kafka:19092
  env_file:
    - {path: pamas.env, required: false}
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.1.2
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      # The defaults need three brokers; with one, no transaction or group could start.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  worker:
    <<: *pamas
    command: [run]
    volumes:
      - worker:/var/lib/pamas
    restart: unless-stopped
    stop_grace_period: 60s

  feed:
    <<: *pamas
    init: true
    entrypoint: [sh, -c]
    command: ["pamas demo --feed --posts 20000 | pamas send --rate 100 -"]

  # These two start only with their profiles, and take their settings from pamas.env.
  review:
    <<: *pamas
    profiles: [review]
    command: [review]
    restart: unless-stopped
    stop_grace_period: 60s

  images:
    <<: *pamas
    profiles: [images]
    build: {context: ., args: {EXTRA: images}}
    command: [images]
    restart: unless-stopped
    stop_grace_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    # The rules are the `spec` of the Kubernetes resource.
    entrypoint: [sh, -c]
    command:
      - >-
        sed '1,/^spec:/d' /etc/prometheus/alerts.yaml > /tmp/rules.yaml
        && exec prometheus --config.file=/etc/prometheus/prometheus.yml
        --storage.tsdb.path=/prometheus
    configs:
      - source: prometheus
        target: /etc/prometheus/prometheus.yml
      - source: alerts
        target: /etc/prometheus/alerts.yaml
    restart: unless-stopped

configs:
  alerts:
    file: k8s/components/monitoring/alerts.yaml
  prometheus:
    content: |
      global:
        scrape_interval: 5s
      rule_files: [/tmp/rules.yaml]
      scrape_configs:
        - job_name: pamas
          static_configs:
            - targets: ["worker:9464"]

volumes:
  kafka:
  worker:
