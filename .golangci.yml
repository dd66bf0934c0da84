version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - nilnesserr
    - rowserrcheck
    - sqlclosecheck
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
  settings:
    errcheck:
      exclude-functions:
        - orderhub/internal/hubtest.Refused # it returns what it has checked
    # Imports run one way, outside tests. docs/architecture.md draws the order.
    depguard:
      rules:
        web:
          files: ["${config-path}/web/**", "!$test"]
          deny:
            - &hub {pkg: orderhub/internal/hub, desc: only the commands import the wiring}
        store:
          files: ["${config-path}/store/**", "!$test"]
          deny:
            - *hub
            - &web {pkg: orderhub/web, desc: imports run one way}
            - &cancel {pkg: orderhub/cancel, desc: imports run one way}
            - &backup {pkg: orderhub/internal/backup, desc: imports run one way}
        cancel:
          files: ["${config-path}/cancel/**", "!$test"]
          deny:
            - *hub
            - *web
            - *backup
            - &store {pkg: orderhub/store, desc: imports run one way}
        backup:
          files: ["${config-path}/internal/backup/**", "!$test"]
          deny: [*hub, *web, *store, *cancel]
        alert:
          files: ["${config-path}/alert/**", "!$test"]
          deny: [*hub, *web, *store, *cancel, *backup, &order {pkg: orderhub/order, desc: imports run one way}]
        order:
          files: ["${config-path}/order/**", "!$test"]
          deny: [*hub, *web, *store, *cancel, *backup, &alert {pkg: orderhub/alert, desc: imports run one way}]
        outbox-and-party:
          files: ["${config-path}/internal/outbox/**", "${config-path}/internal/party/**", "!$test"]
          deny: &above
            - *hub
            - *web
            - *store
            - *cancel
            - *backup
            - *alert
            - *order
            - {pkg: orderhub/internal/outbox, desc: imports run one way}
            - {pkg: orderhub/internal/party, desc: imports run one way}
        foundations:
          files:
            - ${config-path}/internal/broker/**
            - ${config-path}/internal/config/**
            - ${config-path}/internal/db/**
            - ${config-path}/internal/phone/**
            - ${config-path}/internal/problem/**
            - "!$test"
          deny: *above
        client:
          files: ["${config-path}/internal/client/**", "!$test"]
          deny:
            - {pkg: orderhub/, desc: the client knows only the public API}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
