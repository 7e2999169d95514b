# Objects are named <name>-<service>, whatever the release is called. Releases with
# one name in one namespace form one NCMP, so each service can have a release of its own.
name: ncmp

image:
  # Images are <repository>/<binary>:<tag>.
  repository: ncmp
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Every value whose name ends in Secret names an existing Secret. The chart creates none.

auth:
  # Required for the gateway: none, basic or oidc.
  mode: ""
  # Key: clients.yaml. Required for basic.
  clientsSecret: ""
  oidc:
    issuer: ""
    audience: ""
    # Key: ca.crt.
    caSecret: ""
  # For a plugin that cannot log in, such as ONAP's own. It registers at <name>-gateway-plugin:8079.
  pluginPort:
    # Its name in clients.yaml. Empty leaves the port closed.
    client: ""
    # The NetworkPolicy peers that may reach the port: that plugin's pods, and no others.
    from: []

policy:
  # The policy executor, which may veto each write. Empty allows all.
  url: ""
  # Key: key. With it, the executor gets the client's login for async writes too.
  loginKeySecret: ""
  # Key: ca.crt.
  caSecret: ""

database:
  # Required. Under urlKey, a PostgreSQL URL. A service's own databaseSecret takes its place.
  urlSecret: ""
  urlKey: url

kafka:
  # Required: a list of host:port.
  brokers: []
  protocol: PLAINTEXT
  mechanism: SCRAM-SHA-512
  # For the mechanism OAUTHBEARER. A service's kafkaUser is its client id.
  oauth:
    tokenUrl: ""
    scope: ""
    audience: ""
    # For tokenUrl. Key: ca.crt.
    caSecret: ""
  # Keys: ca.crt, and any ca-*.crt. The whole Secret is mounted.
  caSecret: ""
  groupPrefix: ncmp
  topics:
    results: ncmp-async-m2m
    requests: ncmp-async-requests
    subscriptions: cm-avc-subscription
    subscriptionOutcomes: cm-avc-subscription-response
    pluginSubscriptions: ncmp-dmi-cm-avc-subscription
    pluginReplies: dmi-ncmp-cm-avc-subscription
    changesIn: dmi-cm-events
    changesOut: cm-events
    graphIn: champ-raw-events
    graphOut: spike-events
    heartbeats: dmi-device-heartbeat
    lifecycle: ncmp-events
    trust: ncmp-inventory-events
    configEvents: ncmp-config-events
    deadLetters: ncmp-dead-letters
  # Plugin URL: the topic from which it reads subscription requests, in place of pluginSubscriptions.
  pluginTopics: {}

tls:
  # Keys: tls.crt, tls.key. The gateway's HTTP port then speaks HTTPS.
  restSecret: ""
  # Keys: tls.crt, tls.key, ca.crt. Mutual TLS between the services. The certificate
  # is for server and client use, and has <name>-<service>-grpc.<namespace>.svc for each
  # service, without a wildcard. A service's own grpcSecret takes its place.
  grpcSecret: ""

plugins:
  # Patterns such as grpcs://*.plugins.svc:*. Empty allows any URL.
  allowedUrls: []
  # Key: ca.crt.
  caSecret: ""
  # Keys: tls.crt, tls.key.
  certificateSecret: ""
  # Basic credentials. Key: password.
  username: ""
  passwordSecret: ""
  # Or pass callers' tokens on. Key: key.
  tokenKeySecret: ""

tracing:
  # An OTLP collector's URL. Empty turns tracing off.
  endpoint: ""
  protocol: http/protobuf
  # The share of requests to trace, of those whose caller has not decided.
  ratio: 0.1

# What each service starts from. Its own section overrides any of these.
defaults:
  # Overrides image.tag.
  tag: ""
  replicas: 2
  autoscaling:
    enabled: false
    minReplicas: 2
    # Replicas beyond a topic's partitions get none of its records.
    maxReplicas: 6
    cpuPercent: 75
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    # GOMEMLIMIT is set to nine tenths of this.
    limits: {memory: 1Gi}
  # The disruption budget.
  maxUnavailable: 1
  # How long a stopping pod goes on serving, while load balancers forget it.
  drainSeconds: 5
  # How long a new pod is ready before an old one stops. Keep it at the time for which cluster DNS caches, or above.
  minReadySeconds: 30
  databaseSecret: ""
  grpcSecret: ""
  # Defaults to <name>-<service>.
  kafkaUser: ""
  # With SASL the key password, or clientSecret for OAUTHBEARER. With SSL the keys user.crt and user.key.
  # With strimzi.enabled it defaults to the user's name, and otherwise, with SASL, to <name>-<service>.
  kafkaSecret: ""
  # Any NCMP_* or OTEL_* setting. These win over what the chart sets.
  env: {}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # For files that a setting names, such as NCMP_GRAPH_RULES_FILE.
  volumes: []
  volumeMounts: []

gateway:
  enabled: true
  service:
    type: ClusterIP
    annotations: {}

forwarder:
  enabled: true

coordinator:
  enabled: true

# config-manager: copies of device data, history, audits and roll-outs. It stores devices' configurations, secrets included.
# The gateway learns of it from this switch, so turn it on in the release that has the gateway.
config:
  enabled: false

# Simulated devices, for trying an installation.
stub:
  enabled: false
  replicas: 1
  # Its login at the gateway, with the role plugin. Key: password.
  gatewayUsername: ""
  gatewayPasswordSecret: ""
  # With tls.restSecret. Key: ca.crt.
  gatewayCaSecret: ""

# The plugin for NETCONF devices. Callers log in to it with plugins.username and plugins.passwordSecret.
netconf:
  enabled: false
  # At most one, since each would watch every device.
  replicas: 1
  autoscaling: {enabled: false}
  # Required. Keys: logins.yaml, and the password, key and known-hosts files that it names, by their keys.
  loginsSecret: ""
  # Keys: tls.crt, tls.key, for <name>-netconf-grpc.<namespace>.svc, from the authority of plugins.caSecret.
  # The plugin's URL then starts with grpcs. With plugins.certificateSecret also ca.crt, which checks that certificate.
  tlsSecret: ""
  # As the stub's.
  gatewayUsername: ""
  gatewayPasswordSecret: ""
  gatewayCaSecret: ""
  # NetworkPolicy egress rules for the devices. Required with networkPolicy.egress.
  # - {to: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 830}]}
  egress: []

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call the REST API: clients, plugins and an ingress controller.
  clients:
    - podSelector: {}
  # Those that may scrape metrics. On the gateway that is the port of the REST API.
  monitoring: []
  # NetworkPolicy egress rules for Kafka, PostgreSQL, plugins, the policy executor, the OIDC issuer, kafka.oauth.tokenUrl and the collector.
  # With none, egress is open. With any, only they, DNS and NCMP's own services are.
  egress: []

monitoring:
  serviceMonitor: false
  # The alerts and the dashboard cover all services, so let only one release have them.
  prometheusRule: false
  dashboard: false
  # What your Prometheus selects ServiceMonitors and rules by.
  labels: {}
  interval: 30s
  # With tls.restSecret, how Prometheus checks the gateway's certificate.
  gatewayTlsConfig: {}

strimzi:
  # A KafkaUser for each enabled service, and for each of plugins and clients.
  enabled: false
  # Strimzi before 0.49 needs kafka.strimzi.io/v1beta2.
  apiVersion: kafka.strimzi.io/v1
  cluster: ""
  # KafkaTopics too. Let only one release have them.
  createTopics: true
  partitions: 6
  # 0 is the broker's default.
  replicationFactor: 0
  # Kafka's settings for every topic, such as {min.insync.replicas: 2}. Strimzi deletes those made by hand.
  topicConfig: {}
  # What differs for one topic. Strimzi refuses fewer partitions than a topic has.
  #   dmi-cm-events: {partitions: 12, replicationFactor: 3, config: {retention.ms: 86400000}}
  topics: {}
  # Lets the gateway write to the topics that NCMP reads, which replaying a dead letter takes.
  replay: true
  # - name: my-plugin          its consumer groups must start with this
  #   topic: my-plugin-requests  if it has one in kafka.pluginTopics
  #   onapGroup: ncmp-group    for ONAP's own plugin, which reads lifecycle events too, and in this group
  plugins: []
  # - name: my-app             its consumer groups must start with this
  #   topicPrefix: my-app.     its result topics, which NCMP may then write to
  #   topics: [my-app.results] those to create
  #   messages: true           may send requests and subscriptions over Kafka
  #   events: true             may read all changes, and lifecycle and trust events
  clients: []
  # Further prefixes of result topics, for clients that are not listed here.
  clientTopicPrefixes: []
