# Alerts on the metrics of `tcwatch fleet` or `tcwatch report`, with --format prometheus. See docs/fleet.md.
groups:
  - name: tcwatch
    rules:
      # Of the recent work that Tensor Cores could serve, the share that ran on them at full speed.
      # deriv, since rate would take a sampled estimate that is revised downwards for a restart.
      # A job that never used them has no such series.
      - record: tcwatch:tensor_core_share:rate10m
        expr: >
          (
            sum without (verdict) (deriv(tcwatch_kernel_seconds_total{verdict="tensor_core"}[10m]))
            or 0 * sum without (verdict) (tcwatch_kernel_seconds_total)
          )
          /
          sum without (verdict) (deriv(tcwatch_kernel_seconds_total{verdict=~"tensor_core|degraded|missed"}[10m]))

      # The second condition spares jobs that do little matrix work.
      - alert: TensorCoreShareLow
        expr: >
          tcwatch:tensor_core_share:rate10m < 0.8
          and
          sum without (verdict) (deriv(tcwatch_kernel_seconds_total{verdict=~"degraded|missed"}[10m]))
          > 0.05 * sum without (verdict) (deriv(tcwatch_kernel_seconds_total[10m]))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workload }} runs {{ $value | humanizePercentage }} of its matrix time on Tensor Cores at full speed"
          description: Run `tcwatch report` on the job's output folder for the cause and the fix.
