{{- $tls := .Values.tls -}}
{{- $workers := .Values.workers -}}
{{- range $agent := $workers.agents }}
{{- $label := include "rlserve.fit" (list $agent 19) }}
{{- $suffix := print "-worker-" $label }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "rlserve.metadata" (list $ "worker" $suffix) | nindent 2 }}
spec:
  {{- if not $workers.autoscaling.enabled }}
  replicas: {{ $workers.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "rlserve.selector" (list $ "worker") | nindent 6 }}
      rlserve/agent: {{ quote $label }}
  template:
    metadata:
      labels:
        {{- include "rlserve.selector" (list $ "worker") | nindent 8 }}
        rlserve/agent: {{ quote $label }}
      annotations: {{ toJson $workers.podAnnotations }}
    spec:
      {{- include "rlserve.pod" (list $ $workers) | nindent 6 }}
      containers:
        - name: worker
          {{- include "rlserve.container" (list $ $workers) | nindent 10 }}
          args:
            - worker
            - {{ quote $agent }}
            - --server={{ include "rlserve.host" $ }}:50051
            - --threads={{ $workers.threads }}
            - --token-file=/etc/rlserve/token
            {{- if $tls.enabled }}
            - --tls-name={{ include "rlserve.tlsName" $ }}
            - {{ ternary "--tls" "--ca=/etc/rlserve/ca.crt" $tls.public }}
            {{- else }}
            - --insecure
            {{- end }}
            {{- if $tls.clientSecret }}
            - --cert=/etc/rlserve/tls.crt
            - --key=/etc/rlserve/tls.key
            {{- end }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/rlserve, readOnly: true}
      volumes:
        - name: credentials
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: {{ include "rlserve.tokensSecret" $ }}
                  items: [{key: client, path: token}]
              {{- if and $tls.enabled (not $tls.public) }}
              - secret:
                  name: {{ include "rlserve.tlsSecret" $ }}
                  items: [{key: ca.crt, path: ca.crt}]
              {{- end }}
              {{- with $tls.clientSecret }}
              - secret:
                  name: {{ . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- end }}
{{- if $workers.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "rlserve.metadata" (list $ "worker" $suffix) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "rlserve.name" $ }}{{ $suffix }}
  {{- omit $workers.autoscaling "enabled" | toYaml | nindent 2 }}
{{- end }}
{{- end }}
