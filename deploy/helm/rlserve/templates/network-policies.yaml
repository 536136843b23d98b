{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "rlserve.metadata" (list . "server" "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "rlserve.selector" (list . "server") | nindent 6 }}
  # The server dials no one.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 50051}]
      from:
        - podSelector:
            matchLabels:
              {{- include "rlserve.selector" (list . "worker") | nindent 14 }}
    {{- /* A rule with an empty list of peers would admit everyone. */}}
    {{- with .Values.networkPolicy.clients }}
    - ports: [{port: 50051}, {port: 9464}]
      from: {{ toJson . }}
    {{- end }}
    {{- with .Values.networkPolicy.monitors }}
    - ports: [{port: 9464}]
      from: {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "rlserve.metadata" (list . "worker" "-workers") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "rlserve.selector" (list . "worker") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 50051}]
      to:
        - podSelector:
            matchLabels:
              {{- include "rlserve.selector" (list . "server") | nindent 14 }}
    # DNS, wherever the cluster keeps it.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
