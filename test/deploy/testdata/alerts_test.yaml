# For promtool: each alert fires on its fault, and not on the healthy series beside it.
rule_files: [../../../deployments/helm/ncmp/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ncmp_build_info{component="response-forwarder"}', values: 1x5 stale}
      - {series: 'ncmp_build_info{component="ncmp-gateway"}', values: 1x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpServiceGone", component="response-forwarder", severity="critical", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_check_failing{job="gateway", check="database"}', values: 1x60}
      - {series: 'ncmp_check_failing{job="gateway", check="inventory"}', values: 0x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpNotReady", job="gateway", check="database", severity="critical", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_http_request_duration_seconds_count{route="/ncmp/v1/data", status="503"}', values: 0+10x60}
      - {series: 'ncmp_http_request_duration_seconds_count{route="/ncmp/v1/data", status="200"}', values: 0+100x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpRestErrors", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_overdue_requests', values: 1x60}
      - {series: 'ncmp_oldest_open_request_age_seconds', values: 3600+60x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpRequestsOverdue", severity="critical", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_open_targets', values: 1x60}
      - {series: 'ncmp_open_targets_limit', values: 10x60}
      - {series: 'ncmp_stored_bytes', values: 9x60}
      - {series: 'ncmp_stored_bytes_limit', values: 10x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpLedgerFilling", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_plugin_calls_total{plugin="a", outcome="timeout"}', values: 0+5x60}
      - {series: 'ncmp_plugin_calls_total{plugin="b", outcome="refused"}', values: 0+5x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpPluginFailing", plugin="a", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_plugins_down', values: 1x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpPluginDown", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_consumer_lag_records{group="a"}', values: 200000x60}
      - {series: 'ncmp_consumer_lag_records{group="b"}', values: 50x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpConsumerBehind", group="a", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_consumer_resets_total{group="a", reason="offsets_lost"}', values: 0x35 1x25}
      - {series: 'ncmp_consumer_resets_total{group="b", reason="offsets_lost"}', values: 1x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpConsumerReset", group="a", reason="offsets_lost", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_dead_letters_total{reason="unmatched"}', values: 0x35 1x25}
      - {series: 'ncmp_dead_letters_total{reason="unreadable"}', values: 7x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpDeadLetters", reason="unmatched", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_stream_late_total{stream="graph"}', values: 0+1x60}
      - {series: 'ncmp_stream_early_total{stream="graph"}', values: 0x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpEventsOutOfOrder", stream="graph", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_subscription_plugin_requests_total{attempt="resend"}', values: 0+1x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpSubscriptionsUnanswered", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'cps_ncmp_inventory_cm_handles_by_state{state="LOCKED"}', values: 3x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpHandlesLocked", severity="warning", alertstate="firing"}'}
  - interval: 1m
    input_series:
      - {series: 'ncmp_config_refresh_delay_seconds', values: 0+60x60}
      - {series: 'ncmp_config_copies{state="failed"}', values: 2x60}
      - {series: 'ncmp_config_copies{state="current"}', values: 8x60}
      - {series: 'ncmp_baseline_devices{baseline="ntp",state="deviating"}', values: 1x60}
      - {series: 'ncmp_baseline_devices{baseline="dns",state="deviating"}', values: 0x60}
      - {series: 'ncmp_rollouts{state="paused"}', values: 1x60}
      - {series: 'ncmp_policy_decisions_total{outcome="default"}', values: 0+1x60}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 40m
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="NcmpCopiesBehind", severity="warning", alertstate="firing"}'}
          - {value: 1, labels: 'ALERTS{alertname="NcmpCopiesFailing", severity="warning", alertstate="firing"}'}
          - {value: 1, labels: 'ALERTS{alertname="NcmpBaselineDeviations", baseline="ntp", severity="warning", alertstate="firing"}'}
          - {value: 1, labels: 'ALERTS{alertname="NcmpPolicyExecutorFailing", severity="warning", alertstate="firing"}'}
          - {value: 1, labels: 'ALERTS{alertname="NcmpRolloutPaused", severity="warning", alertstate="firing"}'}
