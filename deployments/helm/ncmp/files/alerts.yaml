# Each alert has an entry in the runbook of docs/operations.md.
groups:
  - name: ncmp
    rules:
      - alert: NcmpServiceGone
        expr: |
          count by (namespace, component) (max_over_time(ncmp_build_info{component!="dmi-plugin-stub"}[6h]))
          unless count by (namespace, component) (ncmp_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} can be scraped.
      - alert: NcmpNotReady
        expr: max by (namespace, job, check) (ncmp_check_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica of {{ $labels.job }} fails its {{ $labels.check }} check.
      - alert: NcmpRestErrors
        # A plugin's failure is a 502 or a 504, and has an alert of its own.
        expr: |
          sum by (namespace) (rate(ncmp_http_request_duration_seconds_count{route=~"/ncmp.*",status=~"500|503"}[5m]))
          / sum by (namespace) (rate(ncmp_http_request_duration_seconds_count{route=~"/ncmp.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of REST calls get a 500 or a 503.
      - alert: NcmpRequestsOverdue
        expr: max by (namespace) (ncmp_overdue_requests) > 0 and max by (namespace) (ncmp_oldest_open_request_age_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Accepted requests are past their deadline and still lack results.
      - alert: NcmpLedgerFilling
        expr: |
          max by (namespace) (ncmp_open_targets / ncmp_open_targets_limit) > 0.8
          or max by (namespace) (ncmp_stored_bytes / ncmp_stored_bytes_limit) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Open targets or stored bytes are above 80% of their limit.
      - alert: NcmpPluginFailing
        expr: |
          sum by (namespace, plugin) (rate(ncmp_plugin_calls_total{outcome!~"ok|refused|abandoned"}[5m]))
          / sum by (namespace, plugin) (rate(ncmp_plugin_calls_total[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 20% of the calls to {{ $labels.plugin }} fail.
      - alert: NcmpPluginDown
        expr: max by (namespace) (ncmp_plugins_down) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A plugin fails its health poll.
      - alert: NcmpConsumerBehind
        expr: max by (namespace, group) (ncmp_consumer_lag_records) > 100000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The group {{ $labels.group }} is over 100,000 records behind.
      - alert: NcmpConsumerReset
        expr: sum by (namespace, group, reason) (increase(ncmp_consumer_resets_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The group {{ $labels.group }} has read a partition again, for {{ $labels.reason }}.
      - alert: NcmpDeadLetters
        expr: sum by (namespace, reason) (increase(ncmp_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Records were dead-lettered as {{ $labels.reason }}.
      - alert: NcmpEventsOutOfOrder
        expr: sum by (namespace, stream) (rate(ncmp_stream_late_total[5m]) + rate(ncmp_stream_early_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Events keep leaving the {{ $labels.stream }} stream out of order.
      - alert: NcmpSubscriptionsUnanswered
        expr: sum by (namespace) (rate(ncmp_subscription_plugin_requests_total{attempt="resend"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A plugin does not reply to subscription requests.
      - alert: NcmpHandlesLocked
        expr: max by (namespace) (cps_ncmp_inventory_cm_handles_by_state{state="LOCKED"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Handles have been LOCKED for half an hour.
      - alert: NcmpPolicyExecutorFailing
        expr: sum by (namespace) (rate(ncmp_policy_decisions_total{outcome="default"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy executor gives no decisions, so writes get the default one.
      - alert: NcmpCopiesBehind
        expr: max by (namespace) (ncmp_config_refresh_delay_seconds) > 900
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Copies of device data wait over 15 minutes to be read.
      - alert: NcmpCopiesFailing
        expr: sum by (namespace) (ncmp_config_copies{state="failed"}) > 0.1 * sum by (namespace) (ncmp_config_copies)
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the copied devices cannot be read.
      - alert: NcmpBaselineDeviations
        expr: max by (namespace, baseline) (ncmp_baseline_devices{state="deviating"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Devices deviate from the baseline {{ $labels.baseline }}.
      - alert: NcmpRolloutPaused
        expr: max by (namespace) (ncmp_rollouts{state="paused"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A roll-out is paused, so some of its devices may have the change and others not.
