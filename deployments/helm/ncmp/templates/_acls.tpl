{{/*
The least that each Kafka user needs: topics to read and write, operations on
topics by prefix, and consumer groups. These take the chart's values as .all.
*/}}

{{- define "ncmp.needs.gateway" -}}
{{- $t := .all.kafka.topics }}
{{- $write := list $t.lifecycle $t.trust $t.deadLetters }}
{{- if .all.strimzi.replay }}
{{- $write = concat $write (list $t.results $t.requests $t.subscriptions $t.pluginReplies $t.changesIn $t.graphIn $t.heartbeats) }}
{{- end }}
read: {{ list $t.requests $t.heartbeats $t.deadLetters $t.changesOut | toJson }}
write: {{ toJson $write }}
# It refuses a bad request by message on the client's topic.
onClientTopics: [Write, DescribeConfigs]
purposes: [requests, heartbeats]
{{- end }}

{{- define "ncmp.needs.forwarder" -}}
{{- $t := .all.kafka.topics }}
{{- $on := list }}
{{- range $name, $value := .env }}
{{- if has (toString $value | lower) (list "true" "t" "1") }}{{ $on = append $on $name }}{{ end }}
{{- end }}
{{- $graph := has "NCMP_GRAPH_STREAM" $on }}
read: {{ list $t.results $t.changesIn (ternary $t.graphIn "" $graph) | compact | toJson }}
write: {{ list $t.results $t.changesOut $t.deadLetters (ternary $t.graphOut "" $graph) | compact | toJson }}
onClientTopics: [Write, DescribeConfigs{{ if eq (get .env "NCMP_CLIENT_TOPICS") "create" }}, Create{{ end }}]
purposes: [results, changes, routing{{ if $graph }}, graph{{ end }}]
transactions: [{{ if has "NCMP_CHANGES_EXACTLY_ONCE" $on }}changes, routing, {{ end }}{{ if has "NCMP_GRAPH_EXACTLY_ONCE" $on }}graph{{ end }}]
{{- end }}

{{- define "ncmp.needs.coordinator" -}}
{{- $t := .all.kafka.topics }}
read: {{ list $t.subscriptions $t.pluginReplies | toJson }}
write: {{ concat (list $t.subscriptionOutcomes $t.pluginSubscriptions $t.deadLetters) (values .all.kafka.pluginTopics | sortAlpha) | toJson }}
onClientTopics: [Describe{{ if eq (get .env "NCMP_CLIENT_TOPICS") "create" }}, Create{{ end }}]
purposes: [subscriptions, subscription-replies]
{{- end }}

{{- define "ncmp.needs.config" -}}
{{- $t := .all.kafka.topics }}
read: {{ list $t.changesOut | toJson }}
write: {{ list $t.configEvents $t.deadLetters | toJson }}
purposes: [copies]
{{- end }}

{{- define "ncmp.needs.plugin" -}}
{{- $t := .all.kafka.topics }}
read: {{ list (.topic | default $t.pluginSubscriptions) (empty .onapGroup | ternary "" $t.lifecycle) | compact | toJson }}
group: {{ .onapGroup | default "" | quote }}
write: {{ list $t.results $t.pluginReplies $t.changesIn $t.heartbeats | toJson }}
groupPrefix: {{ quote .name }}
{{- end }}

{{- define "ncmp.needs.stub" -}}
{{- include "ncmp.needs.plugin" (dict "all" .all "name" (printf "%s-dmi-" .all.kafka.groupPrefix)) }}
{{- end }}

{{- define "ncmp.needs.netconf" -}}
{{- $topic := get .all.kafka.pluginTopics (include "ncmp.netconfUrl" .) }}
{{- include "ncmp.needs.plugin" (dict "all" .all "name" (printf "%s-dmi-" .all.kafka.groupPrefix) "topic" $topic) }}
{{- end }}

{{- define "ncmp.needs.client" -}}
{{- $t := .all.kafka.topics }}
{{- $read := list }}
{{- if .messages }}
{{- $read = list $t.subscriptionOutcomes }}
write: {{ list $t.requests $t.subscriptions | toJson }}
{{- end }}
{{- if .events }}
{{- $read = concat $read (list $t.changesOut $t.graphOut $t.lifecycle $t.trust $t.configEvents) }}
{{- end }}
read: {{ toJson $read }}
readPrefix: {{ quote .topicPrefix }}
groupPrefix: {{ quote .name }}
{{- end }}

{{/* A KafkaUser from .name and .needs. Read and Write imply Describe; DescribeConfigs tells a writer its size limit. */}}
{{- define "ncmp.kafkaUser" -}}
{{- $all := .all }}
{{- $needs := fromYaml .needs }}
{{- $clientPrefixes := $all.strimzi.clientTopicPrefixes }}
{{- range $all.strimzi.clients }}{{ $clientPrefixes = append $clientPrefixes .topicPrefix }}{{ end }}
---
apiVersion: {{ $all.strimzi.apiVersion }}
kind: KafkaUser
metadata:
  name: {{ quote .name }}
  labels:
    strimzi.io/cluster: {{ quote $all.strimzi.cluster }}
spec:
  {{- if eq $all.kafka.protocol "SSL" }}
  authentication: {type: tls}
  {{- else if ne $all.kafka.mechanism "OAUTHBEARER" }}
  authentication: {type: scram-sha-512}
  {{- end }}
  authorization:
    type: simple
    acls:
      {{- range $needs.read | default list | uniq }}
      - {resource: {type: topic, name: {{ quote . }}, patternType: literal}, operations: [Read]}
      {{- end }}
      {{- range $needs.write | default list | uniq }}
      - {resource: {type: topic, name: {{ quote . }}, patternType: literal}, operations: [Write, DescribeConfigs]}
      {{- end }}
      {{- if $needs.onClientTopics }}
      {{- range uniq $clientPrefixes }}
      - {resource: {type: topic, name: {{ quote . }}, patternType: prefix}, operations: {{ toJson $needs.onClientTopics }}}
      {{- end }}
      {{- end }}
      {{- with $needs.readPrefix }}
      - {resource: {type: topic, name: {{ quote . }}, patternType: prefix}, operations: [Read]}
      {{- end }}
      {{- range $needs.purposes }}
      - {resource: {type: group, name: "{{ $all.kafka.groupPrefix }}-{{ . }}", patternType: literal}, operations: [Read]}
      {{- end }}
      {{- with $needs.group }}
      - {resource: {type: group, name: {{ quote . }}, patternType: literal}, operations: [Read]}
      {{- end }}
      {{- with $needs.groupPrefix }}
      - {resource: {type: group, name: {{ quote . }}, patternType: prefix}, operations: [Read]}
      {{- end }}
      {{- range $needs.transactions }}
      - {resource: {type: transactionalId, name: "{{ $all.kafka.groupPrefix }}-{{ . }}-", patternType: prefix}, operations: [Write]}
      {{- end }}
{{- end }}
