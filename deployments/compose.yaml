# NCMP with Kafka, PostgreSQL and ten simulated devices, for trying it on one machine:
#   docker compose --file deployments/compose.yaml up --build
# Nothing here has a login, so the ports are published on loopback only.
name: ncmp

x-settings: &settings
  NCMP_KAFKA_BROKERS: kafka:19092
  NCMP_DATABASE_URL: postgres://ncmp@postgres/ncmp
  NCMP_GATEWAY_ADDR: gateway:9180
  NCMP_FORWARDER_ADDR: forwarder:9181
  NCMP_COORDINATOR_ADDR: coordinator:9182
  NCMP_CONFIG_MANAGER_ADDR: config:9183

x-service: &service
  environment: *settings
  read_only: true
  volumes: [/tmp] # where large bodies wait
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s

services:
  gateway:
    <<: *service
    build: {context: .., args: {BINARY: ncmp-gateway}}
    ports: ["127.0.0.1:8080:8080"]

  forwarder:
    <<: *service
    build: {context: .., args: {BINARY: response-forwarder}}

  coordinator:
    <<: *service
    build: {context: .., args: {BINARY: subscription-coordinator}}

  config:
    <<: *service
    build: {context: .., args: {BINARY: config-manager}}

  stub:
    <<: *service
    build: {context: .., args: {BINARY: dmi-plugin-stub}}
    environment:
      <<: *settings
      NCMP_STUB_GATEWAY_URL: http://gateway:8080
      NCMP_STUB_URLS: grpc://stub:9192,http://stub:8092
    ports: ["127.0.0.1:8092:8092"]

  topics:
    <<: *service
    build: {context: .., args: {BINARY: ncmpctl}}
    command: [topics, ensure, cps-broadcast]
    restart: on-failure # until Kafka is up
    depends_on: [kafka]

  kafka:
    image: apache/kafka:4.2.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ncmp
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes: [postgres:/var/lib/postgresql/data]

volumes:
  kafka:
  postgres:
