# Alerts on Tilescope's metrics. The limits suit a 60 Hz kiosk; change them to suit yours.
groups:
  - name: tilescope
    rules:
      # It was killed, crashed or was stopped. This needs no agreement between two clocks.
      - alert: AppSilent
        expr: changes(tilescope_update_time_seconds[2m]) == 0 and tilescope_running == 1
        for: 1m
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.instance }} has stopped reporting"

      # Name the app that should always run, or a tool that was run once would set this off.
      - alert: AppEnded
        expr: tilescope_running{app="kiosk"} == 0
        for: 1m
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.instance }} has ended"

      # An app that rests in its event loop is not frozen.
      - alert: AppFrozen
        expr: tilescope_frozen_seconds > 10
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.instance }} is stuck in a frame"

      - alert: AppStutters
        expr: sum without (cause) (rate(tilescope_hitches_total[10m])) * 60 > 2
        for: 5m
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.instance }} has more than two hitches a minute"

      - alert: AppSlow
        expr: rate(tilescope_frame_duration_seconds_count[5m]) / rate(tilescope_frame_duration_seconds_sum[5m]) < 50
        for: 5m
        annotations:
          summary: "{{ $labels.app }} on {{ $labels.instance }} draws at under 50 FPS"

      - alert: GpuHot
        expr: max without (app) (tilescope_device_temperature_celsius) > 85
        for: 5m
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is above 85 °C"
