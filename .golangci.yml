version: "2"
run:
  timeout: 20m
  allow-parallel-runners: true
  build-tags: [e2e]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errchkjson
    - errorlint
    - gocritic
    - gocyclo
    - gosec
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocyclo:
      min-complexity: 25
    gosec:
      excludes:
        - G101 # It takes every name with "token" or "secret" in it for a credential.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # The lab and the tests run programs and open files by computed paths, and draw from seeded generators.
      - path: (test/|_test\.go)
        linters: [gosec]
      # govultr reads and closes every body before it returns the response.
      - path: internal/cloud/vultr/
        linters: [bodyclose]
      # So does gophercloud.
      - path: openstack/
        linters: [bodyclose]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [drover.dev/drover]
