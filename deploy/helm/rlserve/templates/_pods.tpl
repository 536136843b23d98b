{{/* (list $ VALUES): what all pods share. It meets the restricted Pod Security Standard. */}}
{{- define "rlserve.pod" -}}
{{- $ := first . -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with $.Values.userId }}
  runAsUser: {{ int64 . }}
  runAsGroup: {{ int64 . }}
  fsGroup: {{ int64 . }}
  {{- end }}
  # By default, each start would open every stored file to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
{{ pick (last .) "nodeSelector" "tolerations" "affinity" | toYaml }}
{{- end -}}

{{/* (list $ VALUES) */}}
{{- define "rlserve.container" -}}
{{- $ := first . -}}
{{- $image := $.Values.image -}}
{{- $resources := deepCopy (last .).resources -}}
{{- $_ := merge $resources (dict "requests" (pick $resources.limits "memory")) -}}
image: "{{ required "set image.repository to where you pushed the image of deploy/Dockerfile" $image.repository }}:{{ $image.tag | default $.Chart.AppVersion }}"
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ toJson $resources }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}
