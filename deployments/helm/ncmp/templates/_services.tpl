{{/* What is fixed about each service. callers may reach its gRPC port. */}}
{{- define "ncmp.catalog" -}}
gateway: {binary: ncmp-gateway, http: 8080, grpc: 9180, callers: [coordinator]}
forwarder: {binary: response-forwarder, http: 8081, grpc: 9181, callers: [gateway]}
coordinator: {binary: subscription-coordinator, http: 8082, grpc: 9182, callers: [gateway, forwarder]}
stub: {binary: dmi-plugin-stub, http: 8092, grpc: 9192, callers: [gateway, forwarder, coordinator]}
{{- end }}

{{/* The enabled services, each with its values. Each has the values of the whole chart as .all. */}}
{{- define "ncmp.services" -}}
{{- $services := list }}
{{- range $key, $fixed := include "ncmp.catalog" . | fromYaml }}
{{- $service := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy (get $.Values $key)) $fixed }}
{{- if $service.enabled }}
{{- $https := and (eq $key "gateway") (not (empty $.Values.tls.restSecret)) }}
{{- $services = append $services (merge $service (dict "key" $key "fullname" (printf "%s-%s" $.Values.name $key) "https" $https "all" $.Values "namespace" $.Release.Namespace)) }}
{{- end }}
{{- end }}
{{- toJson $services }}
{{- end }}

{{- define "ncmp.selector" -}}
app.kubernetes.io/part-of: {{ .all.name | quote }}
app.kubernetes.io/component: {{ .key }}
{{- end }}

{{- define "ncmp.metadata" -}}
name: {{ .fullname }}
labels:
  app.kubernetes.io/name: {{ .binary }}
  {{- include "ncmp.selector" . | nindent 2 }}
{{- end }}
