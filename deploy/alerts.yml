groups:
  - name: hotwash
    rules:
      - alert: HotwashServiceDown
        expr: up{job="hotwash"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no metrics: it is down, or its database or token is."

      - alert: HotwashQueueHasNoWorker
        expr: max by (queue) (hotwash_queue_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.queue }} queue has no worker."

      - alert: HotwashJobsWaitLong
        expr: max by (queue) (hotwash_queue_oldest_wait_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job has waited {{ $value | humanizeDuration }} in the {{ $labels.queue }} queue."

      - alert: HotwashJobsFail
        expr: sum(max by (kind) (delta(hotwash_jobs{state="failed"}[15m]))) > 2
        labels: {severity: warning}
        annotations:
          summary: "Several jobs have failed in the last 15 minutes."

      - alert: HotwashBrokerDown
        expr: max(hotwash_broker_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The broker is down, so jobs start a few seconds late."

      - alert: HotwashScorerHasNoDatabase
        expr: hotwash_scorer_database_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still scores, but sees no promotion or revocation."

      - alert: HotwashScorerErrors
        expr: >
          sum(rate(hotwash_scorer_requests_total{status!~"2.."}[5m]))
          / sum(rate(hotwash_scorer_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The scorer refuses {{ $value | humanizePercentage }} of its requests."

      - alert: HotwashScorerSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(hotwash_scorer_request_seconds_bucket[5m]))) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The scorer's 99th percentile is {{ $value | humanizeDuration }}."

      - alert: HotwashInputsDrift
        expr: hotwash_model_input_share{state!="null"} > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the inputs to {{ $labels.model }} are {{ $labels.state }}."
