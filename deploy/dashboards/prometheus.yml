# For a Prometheus on the compose network, `patchtrail_default`. DNS gives one address for each replica.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: patchtrail
    dns_sd_configs:
      - type: A
        port: 8420
        names: [
          ledger-store, sandbox-runner, orchestrator, publisher, tester, analyzer, memory, search, understanding,
          diagnoser, patcher, planner, coder, challenger, reviewer, pr-builder, evaluator, classifier, finalizer,
        ]
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: part}
  - job_name: patchtrail-gateway
    authorization: {credentials_file: gateway-token}
    static_configs:
      - {targets: ["gateway:8420"], labels: {part: gateway}}
