{{/* What is fixed about each service. callers may reach its gRPC port. */}}
{{- define "ncmp.catalog" -}}
gateway: {binary: ncmp-gateway, http: 8080, grpc: 9180, callers: [coordinator, config]}
forwarder: {binary: response-forwarder, http: 8081, grpc: 9181, callers: [gateway, config]}
coordinator: {binary: subscription-coordinator, http: 8082, grpc: 9182, callers: [gateway, forwarder]}
config: {binary: config-manager, http: 8083, grpc: 9183, callers: [gateway]}
stub: {binary: dmi-plugin-stub, http: 8092, grpc: 9192, callers: [gateway, forwarder, coordinator], plugin: true}
netconf: {binary: dmi-plugin-netconf, http: 8094, grpc: 9194, callers: [gateway, forwarder, coordinator], plugin: true}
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

{{/* The URL under which NETCONF devices are registered. It takes the chart's values as .all, and .namespace. */}}
{{- define "ncmp.netconfUrl" -}}
{{ empty .all.netconf.tlsSecret | ternary "grpc" "grpcs" }}://{{ .all.name }}-netconf-grpc.{{ .namespace }}.svc:{{ (include "ncmp.catalog" . | fromYaml).netconf.grpc }}
{{- end }}

{{/* A GOMEMLIMIT for a quantity such as 1Gi. The tenth that it leaves is for memory that Go does not count, or frees too late. */}}
{{- define "ncmp.goMemoryLimit" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $quantity := toString . }}
{{- $number := regexFind "^[0-9]*[.]?[0-9]+([eE][+]?[0-9]+)?" $quantity }}
{{- $unit := get $units (trimPrefix $number $quantity) }}
{{- if not (and $number $unit) }}
{{- fail (printf "the memory limit %s is not a quantity such as 512Mi or 1Gi" $quantity) }}
{{- end }}
{{- mulf $number $unit 0.9 | int64 }}
{{- end }}
