# The real Argo CD and Flux, for `npm run test:gitops`. The package argocd-cli holds Argo CD's servers too.
channels: [conda-forge]
dependencies:
  - argocd-cli=3.4.3
  - redis-server=8.8.0
  - flux=2.8.8
