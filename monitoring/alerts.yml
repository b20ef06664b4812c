# Prometheus's alert rules for Portfire. They expect its scrape job to be named portfire.
groups:
  - name: portfire
    rules:
      - alert: PortfireDown
        expr: up{job="portfire"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The daemon does not answer. See: journalctl -u portfire"}
      - alert: PortfireNotReady
        expr: portfire_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The daemon takes no runs. See: portfire doctor"}
      - alert: PortfireAuditContradicted
        expr: portfire_audit_contradicted == 1
        labels: {severity: critical}
        annotations: {summary: "The audit log disagrees with a checkpoint. See: portfire audit verify"}
      - alert: PortfireLosingRuns
        expr: sum by (instance) (rate(portfire_runs_total{status="lost"}[10m])) / sum by (instance) (rate(portfire_runs_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of runs lose their VM. See: portfire runs list --status lost"}
      - alert: PortfireQueueSlow
        expr: histogram_quantile(0.9, sum by (instance, le) (rate(portfire_run_phase_seconds_bucket{phase="queue"}[10m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A tenth of runs wait over 5 s. Add capacity, or raise a quota."}
      - alert: PortfirePoolDry
        expr: max_over_time(portfire_pool_warm[15m]) == 0 and portfire_pool_size > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "No warm VM has been at hand for 15 minutes. Raise pool.size."}
      - alert: PortfireDiskLow
        expr: portfire_disk_free_bytes < 2 * 1024 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The home has under 2 GiB free. Make room, or shorten a retention."}
      - alert: PortfireCallsUnlisted
        expr: rate(portfire_audit_unlisted_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Refused calls come too fast to be listed. See: portfire audit query --action call"}
      - alert: PortfireAnomaly
        expr: sum by (instance) (increase(portfire_anomalies_total{response!="log"}[10m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A task misbehaved. See: portfire audit query --action anomaly.detected"}
      - alert: PortfireCertificateExpiring
        expr: portfire_tls_expiry_timestamp_seconds - time() < 7 * 86400
        labels: {severity: warning}
        annotations: {summary: "The TLS certificate expires within a week."}
