{{- /* An upgrade keeps the authority, and the certificate too unless its names have changed. */ -}}
{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) -}}
{{- $hosts := include "rlserve.hosts" . -}}
{{- $old := lookup "v1" "Secret" .Release.Namespace (include "rlserve.tlsSecret" .) -}}
{{- $data := $old.data -}}
{{- if ne $hosts (dig "metadata" "annotations" "rlserve/hosts" "" $old) -}}
  {{- $ca := "" -}}
  {{- if $data -}}
    {{- $ca = buildCustomCert (get $data "ca.crt") (get $data "ca.key") -}}
  {{- else -}}
    {{- $ca = genCAWithKey "rlserve authority" 3650 (genPrivateKey "ecdsa") -}}
  {{- end -}}
  {{- /* Loopback is for `kubectl port-forward`. */ -}}
  {{- $names := list "localhost" -}}
  {{- $addresses := list "127.0.0.1" -}}
  {{- range splitList " " $hosts -}}
    {{- if regexMatch "^[0-9.]+$|:" . -}}
      {{- $addresses = append $addresses . -}}
    {{- else -}}
      {{- $names = append $names . -}}
    {{- end -}}
  {{- end -}}
  {{- $own := genSignedCertWithKey "rlserve" $addresses $names 3650 $ca (genPrivateKey "ecdsa") -}}
  {{- $data = dict "ca.crt" (b64enc $ca.Cert) "ca.key" (b64enc $ca.Key) "tls.crt" (b64enc $own.Cert) "tls.key" (b64enc $own.Key) -}}
{{- end -}}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "rlserve.metadata" (list . "server" "-tls") | nindent 2 }}
  annotations:
    rlserve/hosts: {{ quote $hosts }}
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
