# Every alert fires for the sick instance, and none for the well one.
rule_files: [../../../monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="portfire",instance="sick"}', values: 0x30}
      - {series: 'up{job="portfire",instance="well"}', values: 1x30}
      - {series: 'portfire_ready{instance="sick"}', values: 0x30}
      - {series: 'portfire_ready{instance="well"}', values: 1x27 0 0 1}
      - {series: 'portfire_audit_contradicted{instance="sick"}', values: 1x30}
      - {series: 'portfire_audit_contradicted{instance="well"}', values: 0x30}
      - {series: 'portfire_runs_total{instance="sick",status="lost"}', values: 0+5x30}
      - {series: 'portfire_runs_total{instance="sick",status="exited"}', values: 0+100x30}
      - {series: 'portfire_runs_total{instance="well",status="lost"}', values: 0+1x30}
      - {series: 'portfire_runs_total{instance="well",status="exited"}', values: 0+999x30}
      - {series: 'portfire_run_phase_seconds_bucket{instance="sick",phase="queue",le="5.0"}', values: 0+1x30}
      - {series: 'portfire_run_phase_seconds_bucket{instance="sick",phase="queue",le="10.0"}', values: 0+9x30}
      - {series: 'portfire_run_phase_seconds_bucket{instance="sick",phase="queue",le="+Inf"}', values: 0+9x30}
      - {series: 'portfire_run_phase_seconds_bucket{instance="well",phase="queue",le="5.0"}', values: 0+9x30}
      - {series: 'portfire_run_phase_seconds_bucket{instance="well",phase="queue",le="+Inf"}', values: 0+9x30}
      - {series: 'portfire_pool_warm{instance="sick"}', values: 0x30}
      - {series: 'portfire_pool_size{instance="sick"}', values: 4x30}
      - {series: 'portfire_pool_warm{instance="well"}', values: 0x30}
      - {series: 'portfire_pool_size{instance="well"}', values: 0x30}
      - {series: 'portfire_disk_free_bytes{instance="sick"}', values: 1000000000x30}
      - {series: 'portfire_disk_free_bytes{instance="well"}', values: 9000000000x30}
      - {series: 'portfire_audit_unlisted_total{instance="sick"}', values: 0+9x30}
      - {series: 'portfire_audit_unlisted_total{instance="well"}', values: 9x30}
      - {series: 'portfire_anomalies_total{instance="sick",response="freeze"}', values: 0+1x30}
      - {series: 'portfire_anomalies_total{instance="well",response="log"}', values: 0+1x30}
      - {series: 'portfire_tls_expiry_timestamp_seconds{instance="sick"}', values: 86400x30}
      - {series: 'portfire_tls_expiry_timestamp_seconds{instance="well"}', values: 9000000x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="sick"}', value: 10}]
