{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range include "ncmp.services" . | fromJsonArray }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ncmp.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ncmp.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - from:
        {{- range .callers }}
        - podSelector:
            matchLabels:
              {{- include "ncmp.selector" (dict "all" $.Values "key" .) | nindent 14 }}
        {{- end }}
      ports:
        - port: {{ .grpc }}
        {{- if eq .key "stub" }}
        - port: {{ .http }}
        {{- end }}
    {{- $peers := $policy.monitoring }}
    {{- if eq .key "gateway" }}
    {{- $peers = concat $peers $policy.clients }}
    {{- range list "stub" "netconf" }}
    {{- $peers = append $peers (dict "podSelector" (dict "matchLabels" (include "ncmp.selector" (dict "all" $.Values "key" .) | fromYaml))) }}
    {{- end }}
    {{- end }}
    {{- /* A rule without peers would admit everyone. */}}
    {{- if $peers }}
    - from: {{ toJson $peers }}
      ports:
        - port: {{ .http }}
    {{- end }}
    {{- if and (eq .key "gateway") $.Values.auth.pluginPort.client }}
    - from: {{ toJson $.Values.auth.pluginPort.from }}
      ports:
        - port: 8079
    {{- end }}
  {{- $egress := $policy.egress }}
  {{- if and $egress (eq .key "netconf") }}
  {{- $egress = concat $egress (required "networkPolicy.egress closes the way to the devices; open it in netconf.egress" (.egress | default nil)) }}
  {{- end }}
  {{- with $egress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: {{ $.Values.name | quote }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
