# The oldest supported control plane, for `npm run test:k8s-1.29`.
channels: [conda-forge]
dependencies:
  - kubernetes-server=1.29.4
