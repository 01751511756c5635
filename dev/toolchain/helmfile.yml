# It brings a Helm of its own, so it stays off PATH.
channels: [conda-forge]
dependencies:
  - helmfile=1.5.2
