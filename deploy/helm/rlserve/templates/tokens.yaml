{{- /* An upgrade keeps what the cluster has, edits included. */ -}}
{{- if not .Values.tokens.existingSecret -}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "rlserve.tokensSecret" .)).data -}}
{{- if not $data -}}
  {{- $data = dict -}}
  {{- $file := "" -}}
  {{- range $role := list "admin" "client" "observer" -}}
    {{- $token := randAlphaNum 48 -}}
    {{- $_ := set $data $role (b64enc $token) -}}
    {{- $file = printf "%s%s %s\n" $file $role $token -}}
  {{- end -}}
  {{- $_ := set $data "tokens" (b64enc $file) -}}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "rlserve.metadata" (list . "server" "-tokens") | nindent 2 }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
