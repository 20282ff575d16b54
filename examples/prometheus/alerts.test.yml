# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'tilescope_running{instance="healthy", app="kiosk"}', values: 1x20 }
      - { series: 'tilescope_update_time_seconds{instance="healthy", app="kiosk"}', values: 0+60x20 }
      - { series: 'tilescope_frozen_seconds{instance="healthy", app="kiosk"}', values: 0x20 }
      - { series: 'tilescope_hitches_total{instance="healthy", app="kiosk", cause="cpu"}', values: 0+1x20 }
      - { series: 'tilescope_frame_duration_seconds_count{instance="healthy", app="kiosk"}', values: 0+3600x20 }
      - { series: 'tilescope_frame_duration_seconds_sum{instance="healthy", app="kiosk"}', values: 0+60x20 }
      - { series: 'tilescope_device_temperature_celsius{instance="healthy", device="gpu"}', values: 60x20 }
      - { series: 'tilescope_frame_duration_seconds_count{instance="resting", app="kiosk"}', values: 100x20 }
      - { series: 'tilescope_frame_duration_seconds_sum{instance="resting", app="kiosk"}', values: 2x20 }
      - { series: 'tilescope_running{instance="killed", app="kiosk"}', values: 1x20 }
      - { series: 'tilescope_update_time_seconds{instance="killed", app="kiosk"}', values: 0+60x10 600x10 }
      - { series: 'tilescope_running{instance="ended", app="kiosk"}', values: 1x10 0x10 }
      - { series: 'tilescope_update_time_seconds{instance="ended", app="kiosk"}', values: 0+60x10 600x10 }
      - { series: 'tilescope_frozen_seconds{instance="bad", app="kiosk"}', values: 0x18 30 90 }
      - { series: 'tilescope_hitches_total{instance="bad", app="kiosk", cause="cpu"}', values: 0+2x20 }
      - { series: 'tilescope_hitches_total{instance="bad", app="kiosk", cause="blocked"}', values: 0+1x20 }
      - { series: 'tilescope_frame_duration_seconds_count{instance="bad", app="kiosk"}', values: 0+1800x20 }
      - { series: 'tilescope_frame_duration_seconds_sum{instance="bad", app="kiosk"}', values: 0+60x20 }
      - { series: 'tilescope_device_temperature_celsius{instance="bad", device="gpu"}', values: 90x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: AppSilent
        exp_alerts:
          - exp_labels: { instance: killed, app: kiosk }
            exp_annotations: { summary: kiosk on killed has stopped reporting }
      - eval_time: 20m
        alertname: AppEnded
        exp_alerts:
          - exp_labels: { instance: ended, app: kiosk }
            exp_annotations: { summary: kiosk on ended has ended }
      - eval_time: 20m
        alertname: AppFrozen
        exp_alerts:
          - exp_labels: { instance: bad, app: kiosk }
            exp_annotations: { summary: kiosk on bad is stuck in a frame }
      - eval_time: 20m
        alertname: AppStutters
        exp_alerts:
          - exp_labels: { instance: bad, app: kiosk }
            exp_annotations: { summary: kiosk on bad has more than two hitches a minute }
      - eval_time: 20m
        alertname: AppSlow
        exp_alerts:
          - exp_labels: { instance: bad, app: kiosk }
            exp_annotations: { summary: kiosk on bad draws at under 50 FPS }
      - eval_time: 20m
        alertname: GpuHot
        exp_alerts:
          - exp_labels: { instance: bad, device: gpu }
            exp_annotations: { summary: gpu on bad is above 85 °C }
