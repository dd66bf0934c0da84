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
    # Imports run one way, outside tests:
    # internal/hub → web → store, cancel → order, alert → internal/outbox → internal/db, internal/broker
    depguard:
      rules:
        web:
          files: ["${config-path}/web/**", "!$test"]
          deny:
            - &hub {pkg: orderhub/internal/hub, desc: only the commands import the wiring}
        store-and-cancel:
          files: ["${config-path}/store/**", "${config-path}/cancel/**", "!$test"]
          deny:
            - *hub
            - &web {pkg: orderhub/web, desc: imports run one way}
        alert:
          files: ["${config-path}/alert/**", "!$test"]
          deny:
            - *hub
            - *web
            - &store {pkg: orderhub/store, desc: imports run one way}
            - &cancel {pkg: orderhub/cancel, desc: imports run one way}
        order:
          files: ["${config-path}/order/**", "!$test"]
          deny:
            - *hub
            - *web
            - *store
            - *cancel
            - &alert {pkg: orderhub/alert, desc: imports run one way}
        outbox:
          files: ["${config-path}/internal/outbox/**", "!$test"]
          deny:
            - *hub
            - *web
            - *store
            - *cancel
            - *alert
            - &order {pkg: orderhub/order, desc: imports run one way}
        foundations:
          files:
            - ${config-path}/internal/broker/**
            - ${config-path}/internal/config/**
            - ${config-path}/internal/db/**
            - ${config-path}/internal/problem/**
            - "!$test"
          deny:
            - *hub
            - *web
            - *store
            - *cancel
            - *alert
            - *order
            - {pkg: orderhub/internal/outbox, desc: imports run one way}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
