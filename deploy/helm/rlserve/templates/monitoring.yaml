{{- $name := include "rlserve.name" . -}}
{{- $tls := .Values.tls -}}
{{- $monitoring := .Values.monitoring -}}
{{- if $monitoring.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "rlserve.metadata" (list . "server" "") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "rlserve.selector" (list . "server") | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ $monitoring.interval }}
      authorization:
        credentials: {name: {{ include "rlserve.tokensSecret" . }}, key: observer}
      {{- if $tls.enabled }}
      scheme: https
      tlsConfig:
        serverName: {{ include "rlserve.tlsName" . }}
        {{- if not $tls.public }}
        ca:
          secret: {name: {{ include "rlserve.tlsSecret" . }}, key: ca.crt}
        {{- end }}
        {{- with $tls.clientSecret }}
        cert:
          secret: {name: {{ . }}, key: tls.crt}
        keySecret: {name: {{ . }}, key: tls.key}
        {{- end }}
      {{- end }}
      # The pod's address changes at each restart, which would break every curve.
      relabelings:
        - {action: replace, targetLabel: instance, replacement: {{ $name }}.{{ .Release.Namespace }}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "rlserve.metadata" (list . "server" "") | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- /* The operator names a job after its service. */}}
  {{- $own := printf "job=%q, namespace=%q" $name .Release.Namespace }}
  {{- $groups := (.Files.Get "files/alerts.yml" | replace "job=\"rlserve\"" $own | fromYaml).groups }}
  groups:
    {{- toYaml $groups | nindent 4 }}
    {{- if and .Values.workers.agents (or .Values.workers.replicas .Values.workers.autoscaling.enabled) }}
    - name: rlserve-workers
      rules:
        {{- range .Values.workers.agents }}
        - record: rlserve:workers_expected
          expr: vector(1)
          labels: {{ dict "job" $name "namespace" $.Release.Namespace "agent" . | toJson }}
        {{- end }}
    {{- end }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "rlserve.metadata" (list . "server" "-dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  rlserve.json: {{ .Files.Get "files/rlserve.json" | toJson }}
{{- end }}
