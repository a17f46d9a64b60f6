# docs/runbook.md has an entry for each alert. Keep `spec` last: Compose reads all that follows it.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pamas
spec:
  groups:
    - name: pamas-workers
      rules:
        - alert: PamasWorkerDown
          expr: up{job="pamas"} == 0 or absent(up{job="pamas"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A worker does not answer, or there is none.

        - alert: PamasPartitionUnowned
          expr: |
            max by (namespace, partition) (max_over_time(pamas_state_bytes[1d]))
              unless on (namespace, partition) pamas_state_bytes
            or on (namespace) sum by (namespace) (pamas_partitions) == 0
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: No worker is working on a partition.

        - alert: PamasStalled
          expr: |
            sum by (namespace, instance) (pamas_lag_records) > 0
            unless sum by (namespace, instance) (rate(pamas_records_total[5m])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: A worker has records waiting and reads none.

        - alert: PamasLagging
          expr: sum by (namespace) (pamas_lag_records) > 50000
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanize }} records are waiting."

        - alert: PamasStateOverLimit
          expr: |
            sum by (namespace) (
              increase(pamas_events_total{kind="state", outcome="over_limit"}[1h])
            ) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A partition has reached retention.partition_gib, so history expires early.

        - alert: PamasLabelsTooLate
          expr: |
            (
              sum by (namespace) (
                increase(pamas_events_total{kind="label", outcome="before_post"}[1h])
              ) >= 20
            ) > 0.1 * sum by (namespace) (increase(pamas_events_total{kind="label"}[1h]))
            and sum by (namespace) (
              increase(pamas_events_total{kind="state", outcome="over_limit"}[1d])
            ) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Labels come after the size limit has removed their posts.

    # A new worker may count these before its first scrape, which increase() alone would miss.
    - name: pamas-records
      rules:
        - alert: PamasDeadLetters
          expr: |
            sum by (namespace) (
              increase(pamas_events_total{kind="record", outcome="dead_letter"}[1h]) > 0
              or pamas_events_total{kind="record", outcome="dead_letter"} > 0
                unless last_over_time(pamas_events_total[1d] offset 1h)
            )
          labels: {severity: warning}
          annotations:
            summary: About {{ $value | humanize }} records in the last hour could not be read.

        - alert: PamasRecordsExpired
          expr: |
            sum by (namespace) (
              increase(pamas_events_total{kind="record", outcome="expired"}[1h]) > 0
              or pamas_events_total{kind="record", outcome="expired"} > 0
                unless last_over_time(pamas_events_total[1d] offset 1h)
            )
          labels: {severity: critical}
          annotations:
            summary: Kafka deleted about {{ $value | humanize }} records before they were read.

    # The least counts keep a thin feed's chance swings from firing these.
    - name: pamas-model
      rules:
        - alert: PamasFlagRateJumped
          expr: |
            sum by (namespace) (increase(pamas_verdicts_total{action="flag"}[30m]))
              / sum by (namespace) (increase(pamas_verdicts_total[30m]))
            > 3 * sum by (namespace) (increase(pamas_verdicts_total{action="flag"}[1d] offset 30m))
              / sum by (namespace) (increase(pamas_verdicts_total[1d] offset 30m))
            and sum by (namespace) (increase(pamas_verdicts_total{action="flag"}[30m])) >= 50
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of posts are flagged, over 3 times the usual."

        - alert: PamasPrecisionFalling
          expr: |
            sum by (namespace) (increase(pamas_events_total{kind="flag", outcome="confirmed"}[6h]))
              / sum by (namespace) (increase(pamas_events_total{kind="flag"}[6h]))
            < 0.75 * sum by (namespace) (
                increase(pamas_events_total{kind="flag", outcome="confirmed"}[7d] offset 6h)
              )
              / sum by (namespace) (increase(pamas_events_total{kind="flag"}[7d] offset 6h))
            and sum by (namespace) (increase(pamas_events_total{kind="flag"}[6h])) >= 50
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Moderators confirm only {{ $value | humanizePercentage }} of flags.

        - alert: PamasLabelsDryingUp
          expr: |
            sum by (namespace) (
              increase(pamas_events_total{kind="label", outcome=~"deceptive|truthful"}[1d])
            )
            < 0.1 / 7 * (
              sum by (namespace) (
                increase(pamas_events_total{kind="label", outcome=~"deceptive|truthful"}[7d] offset 1d)
              ) >= 100
            )
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: The last day brought under a tenth of the usual labels.

        - alert: PamasLabelsHeldBack
          expr: |
            sum by (namespace) (
              increase(pamas_events_total{kind="example", outcome="held_back"}[1h])
            ) >= 50
            > 0.2 * sum by (namespace) (
              increase(pamas_events_total{kind="label", outcome=~"deceptive|truthful"}[1h])
            )
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Over a fifth of labels are not learned, as their sources are out of step.
