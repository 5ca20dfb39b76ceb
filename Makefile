CONTROLLER_GEN_VERSION := v0.23.0
MOTO_VERSION := 5.1.22
GOLANGCI_LINT_VERSION := v2.15.0

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/drover/tools
CONTROLLER_GEN := $(TOOLS)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
PROMTOOL ?= $(or $(shell command -v promtool),$(TOOLS)/promtool/promtool)

.PHONY: build demo test lint generate bench

build: ## Build bin/drover.
	go build -o bin/drover ./cmd/drover

demo: build ## Bring a pool up on a simulated cloud. ARGS=--exit stops after the count.
	@go build -o bin/demo ./test/lab/demo
	@exec bin/demo $(ARGS)

.PHONY: demo-picture
demo-picture: build ## Run the demo, and draw its output as docs/demo.svg.
	$(MAKE) --no-print-directory demo ARGS=--exit > bin/demo.txt
	go run ./tools/demosvg < bin/demo.txt > bin/demo.svg
	mv bin/demo.svg docs/demo.svg

# The integration tests mostly wait, so more run at once than there are cores. They take longest, and so start first.
test: $(PROMTOOL) ## Run everything but the end-to-end suites and the benchmarks. RACE=1 adds the race detector.
	PROMTOOL=$(PROMTOOL) go test $(if $(RACE),-race -parallel 10,-parallel 24) -timeout 60m $(ARGS) ./test/integration ./...

.PHONY: e2e-openstack
e2e-openstack: ## Run the OpenStack cases on a real one, from Debian 12's packages. The first run needs root.
	test/e2e/openstack/lab/openstack run go test -tags e2e -count 1 -v -parallel 4 -timeout 120m $(ARGS) ./test/e2e/openstack

bench: ## Time the real binary against the lab.
	go test -run '^$$' -bench . -benchtime 1x -timeout 90m $(ARGS) ./test/integration

.PHONY: soak mutations
SEEDS ?= 10000
soak: ## Simulate SEEDS seeds, or as many as fit in FOR, such as FOR=8h. FIRST is the first seed.
	go test -count 1 -v -timeout 0 -run TestPromisesHold ./test/simulation -seeds $(SEEDS) -first $(or $(FIRST),1) -for $(or $(FOR),0) $(ARGS)

mutations: ## Break the rules of the create and destroy protocols and of control planes in a scratch copy, and expect the simulation to catch it.
	go test -count 1 -v -timeout 0 -run TestMutations ./test/simulation -mutate

# None of these starts a service.
LIBVIRT_PACKAGES := libvirt-daemon libvirt-daemon-driver-qemu libvirt-clients dnsmasq-base iptables qemu-system-x86 qemu-utils \
	openssh-client libwrap0 mmdebstrap iproute2 fdisk e2fsprogs apt-utils gpg gpg-agent gcc libc6-dev
SSHD ?= $(or $(wildcard /usr/sbin/sshd),$(TOOLS)/sshd/sshd)

.PHONY: e2e-libvirt e2e-node libvirt-packages
e2e-libvirt: libvirt-packages $(SSHD) ## Run a pool on a real libvirtd, with real guests. Needs root on an amd64 Debian 12 host.
	SSHD=$(SSHD) go test -tags e2e -count 1 -timeout 120m -v $(ARGS) ./test/e2e/libvirt

e2e-node: e2e-libvirt ## Another name for e2e-libvirt.

libvirt-packages:
	@dpkg -s $(LIBVIRT_PACKAGES) >/dev/null 2>&1 || { apt-get update -qq && \
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(LIBVIRT_PACKAGES); }

# Unpacked, as installing the package would open this machine's port 22.
$(TOOLS)/sshd/sshd: | libvirt-packages
	@work=$$(mktemp -d) && trap 'rm -r "$$work"' EXIT && cd "$$work" && mkdir -p $(@D) && apt-get update -qq && \
	apt-get -qq -o APT::Sandbox::User=root download openssh-server && dpkg-deb --extract ./*.deb files && mv files/usr/sbin/sshd $@

CLUSTER_PACKAGES := mmdebstrap iproute2 util-linux mount
CLUSTER_SUITES := ./test/e2e/cluster ./test/e2e/controlplane

.PHONY: e2e-cluster bench-cluster cluster-packages dist-modules
e2e-cluster: cluster-packages dist-modules ## Join real kubelets on each cloud's simulator, and run real control planes. Needs root on a Debian host.
	go test -tags e2e -count 1 -p 1 -parallel 3 -timeout 120m -v $(ARGS) $(or $(SUITES),$(CLUSTER_SUITES) ./test/lab/nodes)

bench-cluster: cluster-packages ## Time ten real Nodes, and a whole cluster, from the apply to Ready.
	go test -tags e2e -p 1 -run '^$$' -bench . -benchtime 1x -timeout 60m $(ARGS) $(or $(SUITES),$(CLUSTER_SUITES))

.PHONY: demo-cluster
demo-cluster: build cluster-packages ## Make a whole cluster of real Nodes with drover up, run a pod, and remove it. Needs root on a Debian host.
	@go build -o bin/democluster ./test/lab/democluster
	@exec bin/democluster $(ARGS)

cluster-packages:
	@dpkg -s $(CLUSTER_PACKAGES) >/dev/null 2>&1 || { apt-get update -qq && \
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(CLUSTER_PACKAGES); }

# One case runs make dist inside the lab, which has no network.
dist-modules:
	@go list -deps ./tools/dist ./cmd/drover >/dev/null

.PHONY: e2e-autoscaler
e2e-autoscaler: ## Run the real cluster-autoscaler, named by AUTOSCALER_BIN, as examples/cluster-autoscaler.yaml sets it up.
	@test -n "$(AUTOSCALER_BIN)" || { echo "Set AUTOSCALER_BIN to the path of a cluster-autoscaler for Kubernetes 1.34" >&2; exit 1; }
	AUTOSCALER_BIN="$(abspath $(AUTOSCALER_BIN))" go test -tags e2e -count 1 -parallel 4 -timeout 30m -v $(ARGS) ./test/e2e/autoscaler

.PHONY: e2e-peers
e2e-peers: ## Take servers over from the real Cluster API and machine-controller, named by the variables in test/e2e/peers/main_test.go. Needs root on Debian 12.
	go test -tags e2e -count 1 -timeout 120m -v $(ARGS) ./test/e2e/peers

MOTO_SERVER ?= $(TOOLS)/moto-$(MOTO_VERSION)/bin/moto_server

.PHONY: e2e-aws
e2e-aws: $(MOTO_SERVER) ## Run the AWS driver against moto. Needs micromamba or conda, or MOTO_SERVER.
	MOTO_SERVER=$(MOTO_SERVER) go test -tags e2e -count 1 -v $(ARGS) ./test/e2e/aws

.PHONY: e2e-helm
RELEASED ?= 3547773
e2e-helm: ## Install the chart of the commit RELEASED with Helm, upgrade it to this one, and uninstall it.
	RELEASED=$(RELEASED) go test -tags e2e -count 1 -v $(ARGS) ./test/e2e/helm

$(TOOLS)/moto-%/bin/moto_server:
	"$$(command -v micromamba || echo conda)" create --yes --quiet --prefix $(TOOLS)/moto-$* --override-channels --channel conda-forge moto=$*

lint: $(CONTROLLER_GEN) $(GOLANGCI_LINT) ## Check the code, and that generated files are up to date.
	go vet ./...
	$(GOLANGCI_LINT) run
	go mod tidy -diff
	@fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && \
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir="$$fresh/crds" output:object:dir="$$fresh" && \
	diff -ru deploy/crds "$$fresh/crds" && diff -u api/v1/zz_generated.deepcopy.go "$$fresh/zz_generated.deepcopy.go" || \
	{ echo "Generated files are out of date: run make generate" >&2; exit 1; }

generate: $(CONTROLLER_GEN) ## Regenerate the CRDs, the deep-copy code, the kustomize base, the references and the troubleshooting page.
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=deploy/crds
	go run ./tools/generate
	go test ./internal/cli/explain -run TestTheManualIsCurrent -update
	go test ./test/integration -run TestTheCommandReferenceIsCurrent -write-cli-reference

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
IMAGE ?= drover
PLATFORMS ?= linux/amd64 linux/arm64

.PHONY: dist
dist: ## Build static binaries, the chart, an OCI image and their checksums into dist/.
	go run ./tools/dist -version '$(VERSION)' -image '$(IMAGE)' -platforms '$(PLATFORMS)'

$(CONTROLLER_GEN):
	GOBIN=$(@D) go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

# The package is unpacked and not installed, which needs no root and starts no server. Debian 12 has promtool
# inside prometheus.
$(TOOLS)/promtool/promtool:
	@command -v apt-get >/dev/null || { echo "The tests need promtool: put it on PATH, or set PROMTOOL" >&2; exit 1; }
	@work=$$(mktemp -d) && trap 'rm -r "$$work"' EXIT && cd "$$work" && mkdir -p lists/partial cache $(@D) && \
	apt="apt-get -qq -o Dir::State::Lists=$$work/lists -o Dir::Cache=$$work/cache -o APT::Sandbox::User=$$(id -un)" && \
	$$apt update && { $$apt download promtool 2>/dev/null || $$apt download prometheus; } && \
	dpkg-deb --extract ./*.deb files && mv files/usr/bin/promtool $@
