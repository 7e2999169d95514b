{{- $monitoring := .Values.monitoring }}
{{- $labels := merge (dict "app.kubernetes.io/part-of" .Values.name) $monitoring.labels }}
{{- if $monitoring.serviceMonitor }}
{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.monitoring) }}
{{- fail "monitoring.serviceMonitor needs networkPolicy.monitoring, or Prometheus could not reach the pods" }}
{{- end }}
{{- range include "ncmp.services" . | fromJsonArray }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .fullname }}
  labels: {{ toJson $labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      ncmp/pods: "true"
      {{- include "ncmp.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /actuator/prometheus
      interval: {{ $monitoring.interval }}
      {{- if .https }}
      scheme: https
      tlsConfig: {{ required "with tls.restSecret, monitoring.serviceMonitor needs monitoring.gatewayTlsConfig" ($monitoring.gatewayTlsConfig | default nil) | toJson }}
      {{- end }}
{{- end }}
{{- end }}
{{- if $monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Values.name }}
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  ncmp.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
