{{- range include "ncmp.services" . | fromJsonArray }}
---
# Headless, so that a gRPC client sees each pod, and spreads its calls over them.
apiVersion: v1
kind: Service
metadata:
  name: {{ .fullname }}-grpc
  labels:
    app.kubernetes.io/name: {{ .binary }}
    ncmp/pods: "true"
    {{- include "ncmp.selector" . | nindent 4 }}
spec:
  clusterIP: None
  # In a Kafka outage no forwarder is ready, yet each goes on recording requests.
  publishNotReadyAddresses: true
  selector:
    {{- include "ncmp.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .grpc }}, targetPort: grpc}
    - {name: http, port: {{ .http }}, targetPort: http}
{{- if eq .key "gateway" }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "ncmp.metadata" . | nindent 2 }}
  {{- with .service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .service.type }}
  selector:
    {{- include "ncmp.selector" . | nindent 4 }}
  ports:
    - {name: {{ .https | ternary "https" "http" }}, port: {{ .http }}, targetPort: http}
{{- if .all.auth.pluginPort.client }}
---
# Apart from the gateway's own Service, which may be open to the outside.
apiVersion: v1
kind: Service
metadata:
  name: {{ .fullname }}-plugin
  labels:
    {{- include "ncmp.selector" . | nindent 4 }}
spec:
  selector:
    {{- include "ncmp.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8079}
{{- end }}
{{- end }}
{{- end }}
