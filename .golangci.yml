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
    - depguard
    - durationcheck
    - errchkjson
    - errorlint
    - forbidigo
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
    depguard:
      rules:
        api:
          files: ["**/api/v1/**", "!$test"]
          deny:
            - {pkg: drover.dev/drover/internal, desc: imports run downward only}
        lists:
          files: ["**/internal/lists/**", "!$test"]
          allow: [$gostd]
        cloud:
          files: ["**/internal/cloud/**", "!$test", "!**/*sim/**", "!**/simcore/**", "!**/conformance/**"]
          deny:
            - {pkg: drover.dev/drover/internal/model, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/runtime, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/controller, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/cli, desc: imports run downward only}
        model:
          files: ["**/internal/model/**", "!$test"]
          deny:
            - {pkg: drover.dev/drover/internal/runtime, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/controller, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/cli, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/cloud/drivers, desc: imports run downward only}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the model has no client and no clock}
            - {pkg: k8s.io/client-go/kubernetes, desc: the model has no client and no clock}
            - {pkg: k8s.io/client-go/rest, desc: the model has no client and no clock}
            - {pkg: k8s.io/utils/clock, desc: the model has no client and no clock}
            - {pkg: net/http, desc: the model has no client and no clock}
            - {pkg: os$, desc: the model has no client and no clock}
            - {pkg: math/rand, desc: the model has no client and no clock}
        runtime:
          files: ["**/internal/runtime/**"]
          deny:
            - {pkg: drover.dev/drover/internal/controller, desc: imports run downward only}
            - {pkg: drover.dev/drover/internal/cli, desc: imports run downward only}
        controllers:
          files: ["**/internal/controller/*/**"]
          deny:
            - {pkg: drover.dev/drover/internal/controller, desc: controllers never import one another}
            - {pkg: drover.dev/drover/internal/cli, desc: imports run downward only}
        cli:
          files: ["**/internal/cli/**"]
          deny:
            - {pkg: drover.dev/drover/internal/controller/, desc: the commands only run the controllers}
        shipped:
          files: ["**/internal/**", "**/cmd/**", "!$test", "!**/*sim/**", "!**/simcore/**", "!**/conformance/**"]
          deny:
            - {pkg: drover.dev/drover/test, desc: no simulator is linked into the binary}
            - {pkg: drover.dev/drover/internal/cloud/simcore, desc: no simulator is linked into the binary}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^cloud\.Driver\.(Delete|PowerOff|Reboot)$
          msg: only the destroy protocol leads here; see account.View.Destroy
        - pattern: NodeInterface\.Delete(Collection)?$
          msg: only the destroy protocol leads here; see workload.DeleteNode
        - pattern: \.MemberRemove$
          msg: only the destroy protocol leads here; see etcd.Client.Remove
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
        linters: [gosec, forbidigo]
      # It holds the drivers themselves to their contract.
      - path: internal/cloud/conformance/
        linters: [forbidigo]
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
