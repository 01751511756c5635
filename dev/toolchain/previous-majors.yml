# Older majors that users still run. They share their names with the tools in tools.yml, so they stay off PATH.
channels: [conda-forge]
dependencies:
  - kubernetes-helm=3.19.0
  - nodejs=20
