{{- $strimzi := .Values.strimzi }}
{{- if $strimzi.enabled }}
{{- $_ := required "strimzi.enabled needs strimzi.cluster" $strimzi.cluster }}
{{- if or (eq .Values.kafka.protocol "PLAINTEXT") (not (has .Values.kafka.mechanism (list "SCRAM-SHA-512" "OAUTHBEARER"))) }}
{{- fail "Strimzi's users need kafka.protocol SSL, or SASL with kafka.mechanism SCRAM-SHA-512 or OAUTHBEARER" }}
{{- end }}

{{- range include "ncmp.services" . | fromJsonArray }}
{{ include "ncmp.kafkaUser" (dict "all" .all "name" (.kafkaUser | default .fullname) "needs" (include (print "ncmp.needs." .key) .)) }}
{{- end }}
{{- range $kind, $users := dict "plugin" $strimzi.plugins "client" $strimzi.clients }}
{{- range $users }}
{{- $ours := print $.Values.kafka.groupPrefix "-" }}
{{- if or (hasPrefix .name $ours) (hasPrefix $ours .name) }}
{{- fail (printf "the %s %s could join NCMP's own consumer groups; give it another name" $kind .name) }}
{{- end }}
{{- $prefix := .topicPrefix }}
{{- range values $.Values.kafka.topics }}
{{- if and $prefix (hasPrefix (toString $prefix) .) }}
{{- fail (printf "the topicPrefix %s covers %s, which is NCMP's own" $prefix .) }}
{{- end }}
{{- end }}
{{ include "ncmp.kafkaUser" (dict "all" $.Values "name" .name "needs" (include (print "ncmp.needs." $kind) (merge (dict "all" $.Values) .))) }}
{{- end }}
{{- end }}

{{- if $strimzi.createTopics }}
{{- $own := .Values.kafka.topics }}
{{- $topics := concat (values $own) (values .Values.kafka.pluginTopics) }}
{{- range $strimzi.clients }}{{ $topics = concat $topics (.topics | default list) }}{{ end }}
{{- range keys $strimzi.topics }}
{{- if not (has . $topics) }}
{{- fail (printf "strimzi.topics names %s, which is not a topic that the chart creates" .) }}
{{- end }}
{{- end }}
{{- range $topic := uniq $topics | sortAlpha }}
{{- $overrides := get $strimzi.topics . | default dict }}
{{- $config := deepCopy $strimzi.topicConfig }}
{{- with get (dict $own.results 8388608 $own.deadLetters 16777216) . }}
{{- $_ := set $config "max.message.bytes" (max . (get $config "max.message.bytes")) }}
{{- end }}
{{- range $name, $value := $overrides.config }}{{ $_ := set $config $name $value }}{{ end }}
---
apiVersion: {{ $strimzi.apiVersion }}
kind: KafkaTopic
metadata:
  {{- /* Kafka allows names that Kubernetes does not. */}}
  name: {{ regexMatch "^[a-z0-9]+([.-][a-z0-9]+)*$" . | ternary . (printf "%s-%s" $.Values.name (sha1sum . | trunc 12)) | quote }}
  labels:
    strimzi.io/cluster: {{ quote $strimzi.cluster }}
  annotations:
    # Deleting the resource would delete the records.
    helm.sh/resource-policy: keep
spec:
  topicName: {{ quote . }}
  partitions: {{ $overrides.partitions | default $strimzi.partitions }}
  {{- with $overrides.replicationFactor | default $strimzi.replicationFactor }}
  replicas: {{ . }}
  {{- end }}
  {{- with $config }}
  config: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
