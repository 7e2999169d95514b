{{/*
A service's environment, and the Secrets to mount for it, by directory under /etc/ncmp.
Secrets are whole volumes, so that the kubelet passes a rotated certificate on.
*/}}
{{- define "ncmp.settings" -}}
{{- $all := .all }}
{{- $env := dict "NCMP_HTTP_ADDR" (printf ":%v" .http) "NCMP_GRPC_ADDR" (printf ":%v" .grpc) "NCMP_DRAIN_DELAY" (printf "%vs" .drainSeconds) }}
{{- $_ := set $env "TMPDIR" "/var/tmp/ncmp" }}
{{- with dig "limits" "memory" "" .resources }}
{{- $_ = set $env "GOMEMLIMIT" (include "ncmp.goMemoryLimit" .) }}
{{- end }}
{{- /* Each is a directory, a Secret, and the settings that name its keys. Only those keys are mounted, unless "whole" follows. */}}
{{- $files := list }}

{{- $database := required "database.urlSecret must name a Secret with a PostgreSQL URL" (.databaseSecret | default $all.database.urlSecret) }}
{{- if and (eq .key "netconf") $all.stub.enabled (eq $database ($all.stub.databaseSecret | default $all.database.urlSecret)) }}
{{- fail "two plugins cannot share a database: set netconf.databaseSecret or stub.databaseSecret" }}
{{- end }}
{{- $files = append $files (list "database" $database (dict "NCMP_DATABASE_URL_FILE" $all.database.urlKey)) }}

{{- $kafka := $all.kafka }}
{{- $_ = set $env "NCMP_KAFKA_BROKERS" (required "kafka.brokers must list a host:port" (join "," $kafka.brokers)) }}
{{- $_ = set $env "NCMP_KAFKA_SECURITY_PROTOCOL" $kafka.protocol }}
{{- $_ = set $env "NCMP_KAFKA_GROUP_PREFIX" $kafka.groupPrefix }}
{{- range $purpose, $topic := $kafka.topics }}
{{- $_ = set $env (printf "NCMP_TOPIC_%s" (snakecase $purpose | upper)) $topic }}
{{- end }}
{{- $pluginTopics := list }}
{{- range $url, $topic := $kafka.pluginTopics }}
{{- $pluginTopics = append $pluginTopics (printf "%s=%s" $url $topic) }}
{{- end }}
{{- $_ = set $env "NCMP_PLUGIN_TOPICS" (join "," $pluginTopics) }}
{{- /* While Strimzi replaces its CA's key, brokers still need the old certificate, which it keeps as ca-<date>.crt. */}}
{{- $files = append $files (list "kafka-ca" $kafka.caSecret (dict "NCMP_KAFKA_TLS_CA_FILE" "ca.crt" "NCMP_KAFKA_TLS_CA_GLOB" "ca-*.crt") "whole") }}
{{- $user := .kafkaUser | default .fullname }}
{{- /* Strimzi names a user's Secret after the user. */}}
{{- $userSecret := .kafkaSecret | default (ternary $user "" $all.strimzi.enabled) }}
{{- if hasPrefix "SASL" $kafka.protocol }}
{{- $_ = set $env "NCMP_KAFKA_SASL_MECHANISM" $kafka.mechanism }}
{{- if eq $kafka.mechanism "OAUTHBEARER" }}
{{- $_ = set $env "NCMP_KAFKA_OAUTH_TOKEN_URL" (required "kafka.mechanism OAUTHBEARER needs kafka.oauth.tokenUrl" $kafka.oauth.tokenUrl) }}
{{- $_ = set $env "NCMP_KAFKA_OAUTH_SCOPE" $kafka.oauth.scope }}
{{- $_ = set $env "NCMP_KAFKA_OAUTH_AUDIENCE" $kafka.oauth.audience }}
{{- $_ = set $env "NCMP_KAFKA_OAUTH_CLIENT_ID" $user }}
{{- $files = append $files (list "kafka" ($userSecret | default .fullname) (dict "NCMP_KAFKA_OAUTH_CLIENT_SECRET_FILE" "clientSecret")) }}
{{- $files = append $files (list "kafka-oauth-ca" $kafka.oauth.caSecret (dict "NCMP_KAFKA_OAUTH_CA_FILE" "ca.crt")) }}
{{- else }}
{{- $_ = set $env "NCMP_KAFKA_SASL_USERNAME" $user }}
{{- $files = append $files (list "kafka" ($userSecret | default .fullname) (dict "NCMP_KAFKA_SASL_PASSWORD_FILE" "password")) }}
{{- end }}
{{- else if eq $kafka.protocol "SSL" }}
{{- $files = append $files (list "kafka" $userSecret (dict "NCMP_KAFKA_TLS_CERT_FILE" "user.crt" "NCMP_KAFKA_TLS_KEY_FILE" "user.key")) }}
{{- end }}

{{- $catalog := include "ncmp.catalog" . | fromYaml }}
{{- if not .plugin }}
{{- range $key, $other := $catalog }}
{{- if and (not $other.plugin) (has $.key $other.callers) (or (ne $key "config") $all.config.enabled) }}
{{- $_ = set $env (printf "NCMP_%s_ADDR" (eq $key "config" | ternary "CONFIG_MANAGER" (upper $key))) (printf "%s-%s-grpc.%s.svc:%v" $all.name $key $.namespace $other.grpc) }}
{{- end }}
{{- end }}
{{- $grpcSecret := .grpcSecret | default $all.tls.grpcSecret }}
{{- if $grpcSecret }}
{{- $callers := list }}
{{- range .callers }}{{ $callers = append $callers (printf "%s-%s-grpc.%s.svc" $all.name . $.namespace) }}{{ end }}
{{- $_ = set $env "NCMP_GRPC_TLS_CLIENTS" (join "," $callers) }}
{{- end }}
{{- $files = append $files (list "grpc" $grpcSecret (dict "NCMP_GRPC_TLS_CERT_FILE" "tls.crt" "NCMP_GRPC_TLS_KEY_FILE" "tls.key" "NCMP_GRPC_TLS_CA_FILE" "ca.crt")) }}
{{- end }}
{{- if has .key (list "gateway" "forwarder" "coordinator") }}
{{- $_ = set $env "NCMP_PLUGIN_ALLOWED_URLS" (join "," $all.plugins.allowedUrls) }}
{{- $_ = set $env "NCMP_PLUGIN_USERNAME" $all.plugins.username }}
{{- $files = append $files (list "plugin-login" $all.plugins.passwordSecret (dict "NCMP_PLUGIN_PASSWORD_FILE" "password")) }}
{{- $files = append $files (list "plugin-ca" $all.plugins.caSecret (dict "NCMP_PLUGIN_TLS_CA_FILE" "ca.crt")) }}
{{- $files = append $files (list "plugin-tls" $all.plugins.certificateSecret (dict "NCMP_PLUGIN_TLS_CERT_FILE" "tls.crt" "NCMP_PLUGIN_TLS_KEY_FILE" "tls.key")) }}
{{- end }}
{{- if has .key (list "gateway" "forwarder") }}
{{- $files = append $files (list "token-key" $all.plugins.tokenKeySecret (dict "NCMP_PLUGIN_TOKEN_KEY_FILE" "key")) }}
{{- $_ = set $env "NCMP_POLICY_URL" $all.policy.url }}
{{- $files = append $files (list "policy-key" $all.policy.loginKeySecret (dict "NCMP_POLICY_LOGIN_KEY_FILE" "key")) }}
{{- $files = append $files (list "policy-ca" $all.policy.caSecret (dict "NCMP_POLICY_TLS_CA_FILE" "ca.crt")) }}
{{- end }}

{{- if eq .key "gateway" }}
{{- $_ = set $env "NCMP_AUTH" (required "choose auth.mode: basic, oidc, or none to let whoever reaches the gateway do anything" $all.auth.mode) }}
{{- if eq $all.auth.mode "basic" }}
{{- $_ = required "auth.mode basic needs auth.clientsSecret" $all.auth.clientsSecret }}
{{- else if eq $all.auth.mode "oidc" }}
{{- $_ = set $env "NCMP_OIDC_ISSUER" (required "auth.mode oidc needs auth.oidc.issuer" $all.auth.oidc.issuer) }}
{{- $_ = set $env "NCMP_OIDC_AUDIENCE" (required "auth.mode oidc needs auth.oidc.audience" $all.auth.oidc.audience) }}
{{- $files = append $files (list "oidc-ca" $all.auth.oidc.caSecret (dict "NCMP_OIDC_CA_FILE" "ca.crt")) }}
{{- end }}
{{- with $all.auth.pluginPort.client }}
{{- if not (and $all.networkPolicy.enabled $all.auth.pluginPort.from) }}
{{- fail "auth.pluginPort has no login, so it needs networkPolicy.enabled and auth.pluginPort.from" }}
{{- end }}
{{- $_ = set $env "NCMP_AUTH_PLUGIN_CLIENT" . }}
{{- $_ = set $env "NCMP_AUTH_PLUGIN_ADDR" ":8079" }}
{{- end }}
{{- $files = append $files (list "clients" $all.auth.clientsSecret (dict "NCMP_AUTH_CLIENTS_FILE" "clients.yaml")) }}
{{- $files = append $files (list "rest" $all.tls.restSecret (dict "NCMP_HTTP_TLS_CERT_FILE" "tls.crt" "NCMP_HTTP_TLS_KEY_FILE" "tls.key")) }}
{{- end }}

{{- if .plugin }}
{{- $gateway := eq .key "stub" | ternary "NCMP_STUB_GATEWAY" "NCMP_DMI_GATEWAY" }}
{{- $_ = set $env (print $gateway "_URL") (printf "%s://%s-gateway.%s.svc:%v" (empty $all.tls.restSecret | ternary "http" "https") $all.name .namespace $catalog.gateway.http) }}
{{- $_ = set $env (print $gateway "_USERNAME") .gatewayUsername }}
{{- $files = append $files (list "gateway-login" .gatewayPasswordSecret (dict (print $gateway "_PASSWORD_FILE") "password")) }}
{{- $files = append $files (list "gateway-ca" .gatewayCaSecret (dict (print $gateway "_CA_FILE") "ca.crt")) }}
{{- end }}

{{- if eq .key "stub" }}
{{- $host := printf "%s-grpc.%s.svc" .fullname .namespace }}
{{- $_ = set $env "NCMP_STUB_URLS" (printf "grpc://%s:%v,http://%s:%v" $host .grpc $host .http) }}
{{- end }}

{{- if eq .key "netconf" }}
{{- $_ = set $env "NCMP_DMI_URLS" (include "ncmp.netconfUrl" .) }}
{{- $_ = set $env "NCMP_DMI_JOURNAL" "true" }}
{{- $_ = set $env "NCMP_DMI_USERNAME" $all.plugins.username }}
{{- $files = append $files (list "plugin-login" $all.plugins.passwordSecret (dict "NCMP_DMI_PASSWORD_FILE" "password")) }}
{{- $tls := dict "NCMP_GRPC_TLS_CERT_FILE" "tls.crt" "NCMP_GRPC_TLS_KEY_FILE" "tls.key" }}
{{- if $all.plugins.certificateSecret }}
{{- $_ = set $tls "NCMP_GRPC_TLS_CA_FILE" "ca.crt" }}
{{- end }}
{{- $files = append $files (list "grpc" .tlsSecret $tls) }}
{{- $logins := required "netconf.loginsSecret must name a Secret with logins.yaml and the files that it names" .loginsSecret }}
{{- $files = append $files (list "logins" $logins (dict "NCMP_NETCONF_LOGINS_FILE" "logins.yaml") "whole") }}
{{- end }}

{{- with $all.tracing.endpoint }}
{{- $_ = set $env "OTEL_EXPORTER_OTLP_ENDPOINT" . }}
{{- $_ = set $env "OTEL_EXPORTER_OTLP_PROTOCOL" $all.tracing.protocol }}
{{- $_ = set $env "OTEL_TRACES_SAMPLER" "parentbased_traceidratio" }}
{{- $_ = set $env "OTEL_TRACES_SAMPLER_ARG" $all.tracing.ratio }}
{{- end }}

{{- $secrets := dict }}
{{- range $files }}
{{- $directory := index . 0 }}
{{- if index . 1 }}
{{- $_ = set $secrets $directory (dict "name" (index . 1) "keys" (eq (len .) 4 | ternary list (values (index . 2) | sortAlpha))) }}
{{- range $setting, $key := index . 2 }}
{{- $_ = set $env $setting (printf "/etc/ncmp/%s/%s" $directory $key) }}
{{- end }}
{{- end }}
{{- end }}

{{- $text := dict }}
{{- range $name, $value := mergeOverwrite $env .env }}
{{- /* As JSON, 2000000 stays 2000000. As text it would be 2e+06. */}}
{{- $value = kindIs "string" $value | ternary $value (toJson $value) }}
{{- if $value }}
{{- $_ = set $text $name $value }}
{{- end }}
{{- end }}
{{- toJson (dict "env" $text "secrets" $secrets) }}
{{- end }}
