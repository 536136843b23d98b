# Scrapes the server at the host rlserve, with two of the files that ../make-credentials writes.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The rules select this name.
  - job_name: rlserve
    scheme: https
    tls_config:
      ca_file: /run/secrets/cert.pem
    authorization:
      credentials_file: /run/secrets/observer.token
    static_configs:
      - targets: ["rlserve:9464"]
