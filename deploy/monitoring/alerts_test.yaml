# For `promtool test rules`. In each case all is well for two hours, and then it is not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="deltaq", instance="a"}'
        values: 1+0x119 0+0x70
    alert_rule_test:
      - {eval_time: 121m, alertname: DeltaqNodeDown}
      - eval_time: 122m
        alertname: DeltaqNodeDown
        exp_alerts:
          - exp_labels: {severity: warning, job: "deltaq", instance: "a"}
            exp_annotations: {summary: "a does not answer."}
  - interval: 1m
    input_series:
      - series: 'deltaq_node_ready{bridge="b", instance="a"}'
        values: 1+0x119 0+0x70
    alert_rule_test:
      - {eval_time: 124m, alertname: DeltaqNodeNotReady}
      - eval_time: 125m
        alertname: DeltaqNodeNotReady
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", instance: "a"}
            exp_annotations: {summary: "a is not in the group of nodes."}
  - interval: 1m
    input_series:
      - series: 'deltaq_state_readable{bridge="b", instance="a"}'
        values: 1+0x119 0+0x70
    alert_rule_test:
      - {eval_time: 122m, alertname: DeltaqStateUnreadable}
      - eval_time: 123m
        alertname: DeltaqStateUnreadable
        exp_alerts:
          - exp_labels: {severity: critical, bridge: "b"}
            exp_annotations: {summary: "No node can read the state of b from Kafka."}
  - interval: 1m
    input_series:
      - series: 'deltaq_configuration_disagreement{bridge="b"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 134m, alertname: DeltaqNodesDisagree}
      - eval_time: 135m
        alertname: DeltaqNodesDisagree
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b"}
            exp_annotations: {summary: "The nodes of b have different configurations."}
  - interval: 1m
    input_series:
      - series: 'deltaq_lane_state{bridge="b", application="sales", lane="0", state="unowned"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 121m, alertname: DeltaqLaneUnowned}
      - eval_time: 122m
        alertname: DeltaqLaneUnowned
        exp_alerts:
          - exp_labels: {severity: critical, bridge: "b", application: "sales", lane: "0"}
            exp_annotations: {summary: "Lane 0 of sales has no node."}
  - interval: 1m
    input_series:
      - series: 'deltaq_lane_state{bridge="b", application="sales", lane="0", state="stopped"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 120m, alertname: DeltaqLaneStopped}
      - eval_time: 121m
        alertname: DeltaqLaneStopped
        exp_alerts:
          - exp_labels: {severity: critical, bridge: "b", application: "sales", lane: "0"}
            exp_annotations: {summary: "Lane 0 of sales is stopped."}
  - interval: 1m
    input_series:
      - series: 'deltaq_lane_state{bridge="b", application="sales", lane="0", state="waiting"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 134m, alertname: DeltaqLaneWaiting}
      - eval_time: 135m
        alertname: DeltaqLaneWaiting
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", application: "sales", lane: "0"}
            exp_annotations: {summary: "Lane 0 of sales waits."}
  - interval: 1m
    input_series:
      - series: 'deltaq_lane_state{bridge="b", application="sales", lane="0", state="paused"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 124m, alertname: DeltaqStagingPaused}
      - eval_time: 125m
        alertname: DeltaqStagingPaused
        exp_alerts:
          - exp_labels: {severity: critical, bridge: "b", application: "sales", lane: "0"}
            exp_annotations: {summary: "The disk of lane 0 of sales is nearly full."}
  - interval: 1m
    input_series:
      - series: 'deltaq_unstaged_offsets{bridge="b", application="sales", lane="0"}'
        values: 100000+0x119 100001+0x70
    alert_rule_test:
      - {eval_time: 134m, alertname: DeltaqStagingBehind}
      - eval_time: 135m
        alertname: DeltaqStagingBehind
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", application: "sales", lane: "0"}
            exp_annotations: {summary: "Lane 0 of sales is behind its posting topic."}
  - interval: 1m
    input_series:
      - series: 'deltaq_oldest_posting_age_seconds{bridge="b", application="sales", lane="0"}'
        values: 93600+0x119 93601+0x70
    alert_rule_test:
      - {eval_time: 124m, alertname: DeltaqBacklogOld}
      - eval_time: 125m
        alertname: DeltaqBacklogOld
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", application: "sales", lane: "0"}
            exp_annotations: {summary: "Lane 0 of sales has a posting older than 26 hours."}
  - interval: 1m
    input_series:
      - series: 'deltaq_next_run_timestamp_seconds{bridge="b", application="sales"}'
        values: 9000+0x119 0+0x70
    alert_rule_test:
      - {eval_time: 120m, alertname: DeltaqRunOverdue}
      - eval_time: 121m
        alertname: DeltaqRunOverdue
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", application: "sales"}
            exp_annotations: {summary: "The scheduled run of sales is overdue."}
  - interval: 1m
    input_series:
      - series: 'deltaq_last_run_failed{bridge="b", application="sales"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 120m, alertname: DeltaqRunFailed}
      - eval_time: 121m
        alertname: DeltaqRunFailed
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", application: "sales"}
            exp_annotations: {summary: "The last run of sales failed."}
  - interval: 1m
    input_series:
      - series: 'deltaq_stuck_postings{bridge="b", application="sales"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 129m, alertname: DeltaqPostingsHeld}
      - eval_time: 130m
        alertname: DeltaqPostingsHeld
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", application: "sales"}
            exp_annotations: {summary: "Postings of sales are held."}
  - interval: 1m
    input_series:
      - series: 'deltaq_request_status{bridge="b", destination="dw", datasource="items", status="red"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 124m, alertname: DeltaqRequestRed}
      - eval_time: 125m
        alertname: DeltaqRequestRed
        exp_alerts:
          - exp_labels: {severity: critical, bridge: "b", destination: "dw", datasource: "items"}
            exp_annotations: {summary: "The last request of dw for items failed."}
  - interval: 1m
    input_series:
      - series: 'deltaq_request_status{bridge="b", destination="dw", datasource="items", status="yellow"}'
        values: 0+0x119 1+0x70
      - series: 'deltaq_request_timestamp_seconds{bridge="b", destination="dw", datasource="items"}'
        values: 0+0x119 0+0x70
    alert_rule_test:
      - {eval_time: 120m, alertname: DeltaqRequestYellow}
      - eval_time: 121m
        alertname: DeltaqRequestYellow
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", destination: "dw", datasource: "items"}
            exp_annotations: {summary: "The last request of dw for items is not settled."}
  - interval: 1m
    input_series:
      - series: 'deltaq_destination_recorded_luws{bridge="b", destination="dw", datasource="items"}'
        values: 1000+0x119 1001+0x70
    alert_rule_test:
      - {eval_time: 179m, alertname: DeltaqDestinationBehind}
      - eval_time: 180m
        alertname: DeltaqDestinationBehind
        exp_alerts:
          - exp_labels: {severity: warning, bridge: "b", destination: "dw", datasource: "items"}
            exp_annotations: {summary: "dw has over 1000 LUWs of items to fetch."}
  - interval: 1m
    input_series:
      - series: 'deltaq_diagnosis_findings{bridge="b", datasource="items", level="error"}'
        values: 0+0x119 1+0x70
    alert_rule_test:
      - {eval_time: 125m, alertname: DeltaqQueueInconsistent}
      - eval_time: 126m
        alertname: DeltaqQueueInconsistent
        exp_alerts:
          - exp_labels: {severity: critical, bridge: "b", datasource: "items"}
            exp_annotations: {summary: "The delta queue of items is not consistent."}
