image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The image's user, and the group that owns its volumes. Give null where the cluster assigns one.
userId: 10001
clusterDomain: cluster.local

server:
  # The server takes a thread for each core of the limit, or else of the node. Its memory budget is
  # three quarters of the limit, all of which it requests.
  resources:
    requests: {cpu: "2"}
    limits: {memory: 4Gi}
  # Further flags of `rlserve serve`, such as --limit=agents=100.
  extraArgs: []
  # Give "[::]" on a cluster that has only IPv6.
  listenHost: 0.0.0.0
  # Kubernetes fixes these at installation. To grow the volume, edit its claim.
  storage:
    size: 20Gi
    className: ""
  # The time for saving every agent.
  terminationGracePeriodSeconds: 120
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

service:
  type: ClusterIP
  annotations: {}

tls:
  # Turn it off only where something else encrypts, such as a service mesh.
  enabled: true
  # Names and addresses by which the server is reached, besides those of its service.
  extraNames: []
  # A secret with tls.crt, tls.key and ca.crt, as cert-manager writes. By default the chart makes
  # one, with an authority of its own, for ten years.
  existingSecret: ""
  # The name that workers and Prometheus look for in it; by default, SERVICE.NAMESPACE.svc.
  serverName: ""
  # Its certificate is from a public authority, so it needs no ca.crt.
  public: false
  # Turns on mutual TLS: a secret whose ca.crt the server trusts, and whose tls.crt and tls.key
  # workers and Prometheus present.
  clientSecret: ""

tokens:
  # A secret with the keys tokens (the server's file), client (the workers' token) and observer
  # (that of Prometheus). By default the chart makes one, which also has the key admin.
  existingSecret: ""

workers:
  # Each of these agents gets a Deployment. Its workers wait for the agent, and for a run.
  agents: []
  replicas: 2
  threads: 1
  resources:
    requests: {cpu: "1"}
    limits: {memory: 1Gi}
  # By CPU, workers multiply while a run keeps them busy, and dwindle when it is over.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 8
    metrics:
      - type: Resource
        resource:
          name: cpu
          target: {type: Utilization, averageUtilization: 50}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

networkPolicy:
  enabled: true
  # Who may reach both ports, besides the workers. By default, the pods of this namespace.
  clients:
    - podSelector: {}
  # Who else may reach the HTTP port.
  monitors:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

monitoring:
  # A ServiceMonitor and a PrometheusRule, which need the Prometheus Operator.
  enabled: false
  # The labels by which your Prometheus selects them, such as release: kube-prometheus-stack.
  labels: {}
  interval: 15s
  # A ConfigMap with the dashboard, for Grafana's sidecar. One serves every server.
  dashboard: false
