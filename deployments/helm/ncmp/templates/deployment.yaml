{{- range $service := include "ncmp.services" . | fromJsonArray }}
{{- $settings := include "ncmp.settings" . | fromJson }}
{{- $scheme := .https | ternary "HTTPS" "HTTP" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ncmp.metadata" . | nindent 2 }}
spec:
  {{- if not .autoscaling.enabled }}
  replicas: {{ .replicas }}
  {{- end }}
  minReadySeconds: {{ .minReadySeconds }}
  strategy:
    {{- if eq .key "netconf" }}
    # Two pods would both watch the devices, and report each change twice.
    type: Recreate
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "ncmp.selector" . | nindent 6 }}
  template:
    metadata:
      {{- /* No version of the chart here: an upgrade restarts only the services that it changes. */}}
      labels:
        app.kubernetes.io/name: {{ .binary }}
        {{- include "ncmp.selector" . | nindent 8 }}
        {{- with .podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add NCMP_* variables of its own.
      enableServiceLinks: false
      # The drain, the default NCMP_SHUTDOWN_TIMEOUT, and a margin.
      terminationGracePeriodSeconds: {{ add .drainSeconds 25 5 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- with .all.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field, $value := pick . "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "ncmp.selector" $service | nindent 14 }}
        {{- end }}
      containers:
        - name: {{ .key }}
          image: {{ printf "%s/%s:%s" .all.image.repository .binary (coalesce .tag .all.image.tag $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .all.image.pullPolicy }}
          ports:
            - {name: http, containerPort: {{ .http }}}
            - {name: grpc, containerPort: {{ .grpc }}}
          env:
            {{- range $name, $value := $settings.env }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: http, scheme: {{ $scheme }}}
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{ toJson .resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: ncmp-tmp, mountPath: /var/tmp/ncmp}
            {{- range $directory, $_ := $settings.secrets }}
            - {name: {{ $directory }}, mountPath: /etc/ncmp/{{ $directory }}, readOnly: true}
            {{- end }}
            {{- range .volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # TMPDIR, where large bodies wait. On the node's disk, since in memory they would count against the limit.
        - {name: ncmp-tmp, emptyDir: {}}
        {{- range $directory, $secret := $settings.secrets }}
        - name: {{ $directory }}
          secret:
            secretName: {{ quote $secret.name }}
            defaultMode: 0440
            {{- with $secret.keys }}
            items:
              {{- range . }}
              - {key: {{ quote . }}, path: {{ quote . }}}
              {{- end }}
            {{- end }}
        {{- end }}
        {{- range .volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
