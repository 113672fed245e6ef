# Each node reports the whole bridge, so most rules take the maximum over the nodes.
# docs/monitor.md says what to do at each alert.
groups:
  - name: deltaq
    rules:
      - alert: DeltaqNodeDown
        expr: up{job="deltaq"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: DeltaqNodeNotReady
        expr: deltaq_node_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not in the group of nodes."
      - alert: DeltaqStateUnreadable
        expr: >-
          max by (bridge) (deltaq_state_readable * (time() - deltaq_state_timestamp_seconds < bool 300)
          or deltaq_state_readable) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No node can read the state of {{ $labels.bridge }} from Kafka."
      - alert: DeltaqNodesDisagree
        expr: max by (bridge) (deltaq_configuration_disagreement) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The nodes of {{ $labels.bridge }} have different configurations."
      - alert: DeltaqLaneUnowned
        expr: max by (bridge, application, lane) (deltaq_lane_state{state="unowned"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Lane {{ $labels.lane }} of {{ $labels.application }} has no node."
      - alert: DeltaqLaneStopped
        expr: max by (bridge, application, lane) (deltaq_lane_state{state="stopped"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Lane {{ $labels.lane }} of {{ $labels.application }} is stopped."
      - alert: DeltaqLaneWaiting
        expr: max by (bridge, application, lane) (deltaq_lane_state{state="waiting"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Lane {{ $labels.lane }} of {{ $labels.application }} waits."
      - alert: DeltaqStagingPaused
        expr: max by (bridge, application, lane) (deltaq_lane_state{state="paused"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The disk of lane {{ $labels.lane }} of {{ $labels.application }} is nearly full."
      - alert: DeltaqStagingBehind
        expr: max by (bridge, application, lane) (deltaq_unstaged_offsets) > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Lane {{ $labels.lane }} of {{ $labels.application }} is behind its posting topic."
      - alert: DeltaqBacklogOld
        expr: max by (bridge, application, lane) (deltaq_oldest_posting_age_seconds) > 26 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Lane {{ $labels.lane }} of {{ $labels.application }} has a posting older than 26 hours."
      - alert: DeltaqRunOverdue
        expr: time() - max by (bridge, application) (deltaq_next_run_timestamp_seconds) > 15 * 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The scheduled run of {{ $labels.application }} is overdue."
      - alert: DeltaqRunFailed
        expr: max by (bridge, application) (deltaq_last_run_failed) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The last run of {{ $labels.application }} failed."
      - alert: DeltaqPostingsHeld
        expr: max by (bridge, application) (deltaq_stuck_postings) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Postings of {{ $labels.application }} are held."
      - alert: DeltaqRequestRed
        expr: max by (bridge, destination, datasource) (deltaq_request_status{status="red"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The last request of {{ $labels.destination }} for {{ $labels.datasource }} failed."
      - alert: DeltaqRequestYellow
        expr: >-
          time() - max by (bridge, destination, datasource) (deltaq_request_timestamp_seconds
          and ignoring (status) deltaq_request_status{status="yellow"} == 1) > 3600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The last request of {{ $labels.destination }} for {{ $labels.datasource }} is not settled."
      - alert: DeltaqDestinationBehind
        expr: max by (bridge, destination, datasource) (deltaq_destination_recorded_luws) > 1000
        for: 60m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has over 1000 LUWs of {{ $labels.datasource }} to fetch."
      - alert: DeltaqQueueInconsistent
        expr: max by (bridge, datasource) (deltaq_diagnosis_findings{level="error"}) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "The delta queue of {{ $labels.datasource }} is not consistent."
