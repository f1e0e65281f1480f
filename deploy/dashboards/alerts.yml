groups:
  - name: patchtrail
    rules:
      - alert: PatchtrailLedgerMissing
        expr: absent(patchtrail_queue_depth)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No ledger-store reports, so no run can move. Read its log, and check Postgres and NATS.
      - alert: PatchtrailProcessDown
        expr: up{job=~"patchtrail.*"} == 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Read its log."
      - alert: PatchtrailServiceMissing
        expr: max by (service) (patchtrail_queue_depth) > 0 unless sum by (service) (patchtrail_slots)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Work waits for {{ $labels.service }}, and none is running. Start one."
      - alert: PatchtrailQueueSlow
        expr: max by (service) (patchtrail_queue_oldest_seconds) > 600
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Work has waited over ten minutes for {{ $labels.service }}. Add replicas or slots."
      - alert: PatchtrailWorkersDying
        expr: sum by (service) (increase(patchtrail_requests_retaken_total[15m])) > 3
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.service }} workers keep dying with work in hand. Look for a memory limit."
      - alert: PatchtrailDeliveriesFailing
        expr: sum by (service) (rate(patchtrail_deliveries_total{outcome="retried"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.service }} cannot finish a delivery. Its log names the run."
      - alert: PatchtrailRunsFailing
        expr: >-
          sum(increase(patchtrail_run_seconds_count{status="failed"}[1h])) > 4
          and sum(increase(patchtrail_run_seconds_count{status="failed"}[1h]))
          > 0.8 * sum(increase(patchtrail_run_seconds_count[1h]))
        labels: {severity: ticket}
        annotations:
          summary: Over 80% of the last hour's runs failed. `patchtrail show` names each one's reason.
