# Every option of the chart, turned on.
auth: {mode: basic, clientsSecret: clients}
database: {urlSecret: database}
kafka:
  brokers: ["kafka:9093"]
  protocol: SASL_SSL
  caSecret: cluster-ca
tls: {restSecret: certificate, grpcSecret: coordinator-certificate}
plugins:
  allowedUrls: ["grpc://127.0.0.1:*", "http://127.0.0.1:*"]
  caSecret: certificate
  certificateSecret: certificate
  username: ncmp
  passwordSecret: login
image: {pullSecrets: [registry]}
defaults:
  drainSeconds: 1
  env: {NCMP_KAFKA_SESSION_TIMEOUT: 6s}
  podLabels: {team: network}
  podAnnotations: {note: "a: b"}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: dedicated, operator: Exists}]
gateway:
  grpcSecret: gateway-certificate
  kafkaUser: prod-gateway
  autoscaling: {enabled: true}
forwarder:
  grpcSecret: forwarder-certificate
  env:
    NCMP_MAX_OPEN_TARGETS: 3000000
    NCMP_CHANGES_EXACTLY_ONCE: true
    NCMP_GRAPH_STREAM: true
    NCMP_GRAPH_HOLD: 0s
config: {enabled: true, grpcSecret: config-certificate}
stub: {enabled: true, gatewayUsername: stub, gatewayPasswordSecret: login, gatewayCaSecret: certificate}
networkPolicy:
  monitoring: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  egress: [{ports: [{port: 9093}, {port: 5432}]}]
monitoring:
  serviceMonitor: true
  prometheusRule: true
  dashboard: true
  gatewayTlsConfig: {serverName: ncmp-gateway}
strimzi:
  enabled: true
  cluster: kafka
  partitions: 2
  topicConfig: {retention.ms: 604800000}
  topics: {dmi-cm-events: {partitions: 3, replicationFactor: 1, config: {retention.ms: 86400000}}}
  plugins: [{name: vendor}]
  clients: [{name: app, topicPrefix: app., topics: [app.results, app.Changes_1], messages: true, events: true}]
