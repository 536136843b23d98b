{{/* Of the service, and the start of every other name. It leaves room for what is appended. */}}
{{- define "rlserve.name" -}}
{{- $name := .Release.Name -}}
{{- if not (and (contains "rlserve" $name) (regexMatch "^[a-z]" $name)) -}}
{{- $name = print "rlserve-" $name -}}
{{- end -}}
{{- include "rlserve.fit" (list $name 36) -}}
{{- end -}}

{{/* (list TEXT LENGTH): the text as a DNS label. A hash keeps apart texts that had to change. */}}
{{- define "rlserve.fit" -}}
{{- $text := first . -}}
{{- if and (le (len $text) (last .)) (regexMatch "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$" $text) -}}
{{- $text -}}
{{- else -}}
{{- regexReplaceAll "[^a-z0-9]" (lower $text) "-" | trunc (sub (last .) 7 | int) }}-{{ sha256sum $text | trunc 6 -}}
{{- end -}}
{{- end -}}

{{- define "rlserve.host" -}}
{{ include "rlserve.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* Every name and address by which the server is reached, with spaces between. */}}
{{- define "rlserve.hosts" -}}
{{- $name := include "rlserve.name" . -}}
{{- $host := include "rlserve.host" . -}}
{{- $own := list $name (print $name "." .Release.Namespace) $host (print $host "." .Values.clusterDomain) -}}
{{- concat $own .Values.tls.extraNames (list .Values.tls.serverName) | compact | uniq | join " " -}}
{{- end -}}

{{- define "rlserve.tlsName" -}}
{{ .Values.tls.serverName | default (include "rlserve.host" .) }}
{{- end -}}

{{- define "rlserve.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "rlserve.name" .) "-tls") }}
{{- end -}}

{{- define "rlserve.tokensSecret" -}}
{{ .Values.tokens.existingSecret | default (print (include "rlserve.name" .) "-tokens") }}
{{- end -}}

{{/* (list $ COMPONENT) */}}
{{- define "rlserve.selector" -}}
app.kubernetes.io/name: rlserve
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* (list $ COMPONENT SUFFIX) */}}
{{- define "rlserve.metadata" -}}
{{- $ := first . -}}
name: {{ include "rlserve.name" $ }}{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "rlserve.selector" (initial .) | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end -}}
