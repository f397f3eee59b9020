# What each bot's patches are held to. `reflex thresholds load` puts this file in force.
default:
  roi_drop: -0.1
  error_increase: 1.0
  test_failure_increase: 0.0
  # test_command: make test    # by default, each repository's own

bots:
  tuner:
    roi_drop: -0.05
    roi_command: python measure.py
