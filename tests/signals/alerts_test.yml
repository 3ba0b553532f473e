rule_files: [../../examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      # Loses mixed precision after an hour.
      - {series: 'tcwatch_kernel_seconds_total{workload="train",verdict="tensor_core"}', values: 0+40x60 2410+10x60}
      - {series: 'tcwatch_kernel_seconds_total{workload="train",verdict="missed"}', values: 0+0x60 30+30x60}
      - {series: 'tcwatch_kernel_seconds_total{workload="train",verdict="non_matrix"}', values: 0+15x121}
      # Misses them always, with next to no matrix work.
      - {series: 'tcwatch_kernel_seconds_total{workload="etl",verdict="tensor_core"}', values: 0+0x121}
      - {series: 'tcwatch_kernel_seconds_total{workload="etl",verdict="missed"}', values: 0+1x121}
      - {series: 'tcwatch_kernel_seconds_total{workload="etl",verdict="non_matrix"}', values: 0+50x121}
    alert_rule_test:
      - {eval_time: 55m, alertname: TensorCoreShareLow, exp_alerts: []}
      - eval_time: 90m
        alertname: TensorCoreShareLow
        exp_alerts:
          - exp_labels: {workload: train, severity: warning}
            exp_annotations:
              summary: train runs 25% of its matrix time on Tensor Cores at full speed
              description: Run `tcwatch report` on the job's output folder for the cause and the fix.
