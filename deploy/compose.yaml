# A server, workers, Prometheus and Grafana on one machine. See docs/deployment.md.
name: rlserve

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-rlserve: &rlserve
  <<: *confined
  build: {context: .., dockerfile: deploy/Dockerfile}

services:
  rlserve:
    <<: *rlserve
    command:
      - serve
      - --listen=0.0.0.0:50051
      - --http=0.0.0.0:9464
      - --tls-cert=/run/secrets/cert.pem
      - --tls-key=/run/secrets/key.pem
      - --tokens=/run/secrets/tokens
    # For the health check, and for `docker compose exec rlserve rlserve ...`.
    environment:
      RLSERVE_CA: /run/secrets/cert.pem
      RLSERVE_TOKEN_FILE: /run/secrets/admin.token
    secrets: [cert.pem, key.pem, tokens, admin.token]
    volumes: ["state:/var/lib/rlserve"]
    ports: ["${RLSERVE_BIND:-127.0.0.1}:50051:50051", "${RLSERVE_BIND:-127.0.0.1}:9464:9464"]
    healthcheck:
      test: [CMD, rlserve, list, envs, --server=localhost:50051, --reconnect=0]
      timeout: 10s
    stop_grace_period: 2m

  worker:
    <<: *rlserve
    command: [worker, "${RLSERVE_AGENT:-c4}", --server=rlserve:50051, --threads=1]
    environment:
      RLSERVE_CA: /run/secrets/cert.pem
      RLSERVE_TOKEN_FILE: /run/secrets/client.token
    secrets: [cert.pem, client.token]
    deploy: {replicas: 2}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    secrets: [cert.pem, observer.token]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/rlserve.json
    secrets: [grafana.password]
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/rlserve.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/rlserve.yml:ro
      - ./grafana/rlserve.json:/etc/grafana/dashboards/rlserve.json:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]
    ports: ["127.0.0.1:3000:3000"]

volumes:
  state:
  prometheus:
  grafana:

# `./make-credentials credentials` writes these.
secrets:
  cert.pem: {file: credentials/cert.pem}
  key.pem: {file: credentials/key.pem}
  tokens: {file: credentials/tokens}
  admin.token: {file: credentials/admin.token}
  client.token: {file: credentials/client.token}
  observer.token: {file: credentials/observer.token}
  grafana.password: {file: credentials/grafana.password}
