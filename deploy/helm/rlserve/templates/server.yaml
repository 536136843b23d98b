{{- $tls := .Values.tls -}}
{{- $server := .Values.server -}}
{{- if and (not $tls.enabled) (or $tls.existingSecret $tls.clientSecret) -}}
{{- fail "tls.existingSecret and tls.clientSecret need tls.enabled" -}}
{{- end -}}
{{- if and $tls.public (not $tls.existingSecret) -}}
{{- fail "tls.public needs tls.existingSecret" -}}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "rlserve.metadata" (list . "server" "") | nindent 2 }}
spec:
  # An agent lives in one server. For more, install more releases.
  replicas: 1
  serviceName: {{ include "rlserve.name" . }}-pods
  # So that an upgrade replaces a pod that never became ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "rlserve.selector" (list . "server") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rlserve.selector" (list . "server") | nindent 8 }}
      annotations: {{ toJson $server.podAnnotations }}
    spec:
      {{- include "rlserve.pod" (list . $server) | nindent 6 }}
      terminationGracePeriodSeconds: {{ $server.terminationGracePeriodSeconds }}
      containers:
        - name: server
          {{- include "rlserve.container" (list . $server) | nindent 10 }}
          args:
            - serve
            - --state-dir=/var/lib/rlserve
            - --listen={{ $server.listenHost }}:50051
            - --http={{ $server.listenHost }}:9464
            - --tokens=/etc/rlserve/tokens
            {{- if $tls.enabled }}
            - --tls-cert=/etc/rlserve/tls.crt
            - --tls-key=/etc/rlserve/tls.key
            {{- else }}
            - --insecure
            {{- end }}
            {{- if $tls.clientSecret }}
            - --client-ca=/etc/rlserve/client-ca.crt
            {{- end }}
            {{- range splitList " " (include "rlserve.hosts" .) }}
            - {{ print "--http-host=" . | quote }}
            {{- end }}
            {{- range $server.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 9464}
          # The kubelet's gRPC probe cannot speak TLS. Its HTTPS probe brings no token or certificate,
          # and /healthz asks for none. That answers while agents are being recovered.
          {{- $get := dict "path" "/healthz" "port" "http" "scheme" (ternary "HTTPS" "HTTP" $tls.enabled) }}
          startupProbe:
            httpGet: {{ toJson $get }}
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            httpGet: {{ toJson $get }}
            timeoutSeconds: 10
            periodSeconds: 10
            failureThreshold: 6
          livenessProbe:
            httpGet: {{ toJson $get }}
            timeoutSeconds: 10
            periodSeconds: 30
            failureThreshold: 10
          volumeMounts:
            - {name: state, mountPath: /var/lib/rlserve}
            - {name: credentials, mountPath: /etc/rlserve, readOnly: true}
      volumes:
        # The kubelet keeps these up to date, and the server reads them again when they change.
        - name: credentials
          projected:
            defaultMode: 288 # 0440
            sources:
              - secret:
                  name: {{ include "rlserve.tokensSecret" . }}
                  items: [{key: tokens, path: tokens}]
              {{- if $tls.enabled }}
              - secret:
                  name: {{ include "rlserve.tlsSecret" . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- end }}
              {{- with $tls.clientSecret }}
              - secret:
                  name: {{ . }}
                  items: [{key: ca.crt, path: client-ca.crt}]
              {{- end }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $server.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $server.storage.size }}}
---
# A StatefulSet needs a headless Service to name its pod. Its component differs from the next one's,
# so that the ServiceMonitor does not select both.
apiVersion: v1
kind: Service
metadata:
  {{- include "rlserve.metadata" (list . "pod-names" "-pods") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "rlserve.selector" (list . "server") | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "rlserve.metadata" (list . "server" "") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "rlserve.selector" (list . "server") | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ ternary "tls" "grpc" $tls.enabled }}}
    - {name: http, port: 9464, targetPort: http, appProtocol: {{ ternary "https" "http" $tls.enabled }}}
