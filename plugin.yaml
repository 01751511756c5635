# Makes this package a plugin of Helm 3 and 4: helm plugin install "$(npm root -g)/fieldwarden"
name: fieldwarden
version: 0.2.0
usage: say whether an upgrade will go through
description: |-
  helm fieldwarden upgrade RELEASE CHART [flags]       says whether that upgrade will go through, and never writes
  helm fieldwarden fix upgrade RELEASE CHART [flags]   shows the repairs that clear its way, asks, and makes them
platformCommand:
  - command: node
    args: ["${HELM_PLUGIN_DIR}/dist/cli/fieldwarden.js", "helm-plugin"]
