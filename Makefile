COMMANDS := ./cmd/ncmpctl $(addprefix ./,$(wildcard services/*))
MODULES := ./proto ./pkg ./internal ./test $(COMMANDS)
SCRIPTS := $(wildcard services/ncmp-gateway/internal/console/assets/*.js)
# The race detector needs cgo, and cgo needs a C compiler.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# With -trimpath, checkouts would share the linter's results, which name each other's files.
export GOLANGCI_LINT_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/golangci-lint$(CURDIR)

PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --match 'v*' --always --dirty 2>/dev/null)
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

FUZZTIME ?= 30s

.PHONY: build install dist images run lab test test-real test-console test-examples bench chaos fuzz freeze lint generate tidy tools ci-tools last-release

build:
	go build -o bin/ $(COMMANDS)

install:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X example.com/ncmp/pkg/service.release=$(VERSION)' -o '$(DESTDIR)$(PREFIX)/bin/' $(COMMANDS)

dist:
	scripts/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

images:
	$(if $(and $(REPOSITORY),$(BASE)),,$(error Give REPOSITORY, where to push, and BASE, an image with CA certificates))
	scripts/install-tools.sh images
	scripts/base-image.sh '$(BASE)' '$(REPOSITORY)/ncmp-base:$(VERSION)' $(filter linux/%,$(PLATFORMS))
	KO_DOCKER_REPO='$(REPOSITORY)' KO_DEFAULTBASEIMAGE='$(REPOSITORY)/ncmp-base:$(VERSION)' VERSION='$(VERSION)' ko build --base-import-paths --sbom=none \
		--image-user=65532:65532 --tags='$(VERSION)' $(addprefix --platform=,$(filter linux/%,$(PLATFORMS))) $(COMMANDS)

run: build
	bin/ncmpctl dev

lab: build
	bin/ncmpctl lab run

# The race detector's pointer checks make SQLite so slow that a large transaction can time out.
GO_TEST = GOFLAGS="$$(go env GOFLAGS) -gcflags=modernc.org/...=-d=checkptr=0" go test $(RACE) -parallel=4 -count=1 -timeout=30m
EMBEDDED = NCMP_TEST_KAFKA= NCMP_TEST_KAFKA_OAUTH= NCMP_TEST_POSTGRES=

# Package tests use the real servers too, if the environment names any. E2E picks tests of test/e2e, as in TestA|TestB.
test:
	status=0; \
	$(GO_TEST) $(addsuffix /...,$(filter-out ./test,$(MODULES))) || status=1; \
	$(EMBEDDED) $(GO_TEST) $$(go list ./test/... | grep -v '/test/e2e$$') || status=1; \
	$(EMBEDDED) $(GO_TEST) $(if $(E2E),-run '^($(E2E))$$') ./test/e2e || status=1; \
	exit $$status

# One package at a time, since each fills a small machine.
test-real:
	scripts/install-tools.sh deploy
	scripts/install-packages.sh sandbox
	scripts/with-real-servers.sh go test -p 1 -parallel=5 -count=1 -timeout=30m ./test/...

test-console:
	scripts/install-packages.sh browser
	NCMP_TEST_BROWSER=1 go test -count=1 -timeout=10m ./test/console

test-examples:
	$(MAKE) -C examples/python lint
	$(MAKE) -C examples/java lint
	NCMP_TEST_EXAMPLES=1 go test -count=1 -timeout=10m ./test/examples

bench:
	scripts/with-real-servers.sh go test ./test/bench -run '^$$' -bench . -benchtime 1x -v -timeout 1h
	go test ./services/dmi-plugin-netconf -run '^$$' -bench . -benchtime 1x

chaos:
	scripts/chaos.sh $(CHAOS)

# FUZZ picks targets, by a regular expression.
fuzz:
	scripts/fuzz.sh '$(FUZZTIME)' '$(FUZZ)'

# Run it at each release, and commit what it writes.
freeze: tools
	$(if $(RELEASE),,$(error Give RELEASE, such as v0.1.0))
	git rev-parse HEAD >scripts/released-commit
	cd proto && buf build --exclude-source-info --output released.binpb
	go test -count=1 ./test/e2e -run TestDumpStores -dump-store '$(RELEASE)'
	scripts/with-real-servers.sh go test -count=1 ./test/e2e -run TestDumpStores -dump-store '$(RELEASE)'

lint: tools
	cd proto && buf lint && buf format --diff --exit-code && buf breaking --against released.binpb
	scripts/check-generated.sh
	scripts/install-tools.sh api
	scripts/check-api.sh
	for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy -diff) || exit 1; done
	golangci-lint run $(addsuffix /...,$(MODULES))
	eslint --config scripts/eslint.config.mjs $(SCRIPTS)
	tsc --noEmit --allowJs --checkJs --strict --target es2022 --lib es2022,dom,dom.iterable $(SCRIPTS)
	shellcheck scripts/*.sh .ci/run .ci/parts.sh

generate: tools
	cd proto && buf format --write && buf generate
	oapi-codegen -config internal/apitypes/oapi-codegen.yaml -o internal/apitypes/apitypes.gen.go proto/openapi/ncmp.yaml

tidy:
	for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy) || exit 1; done

tools:
	scripts/install-tools.sh

# What the other targets install as they need it, ahead of time.
ci-tools: tools
	scripts/install-packages.sh browser devices sandbox
	for set in api deploy images; do scripts/install-tools.sh $$set || exit 1; done
	bash -c '. scripts/find-servers.sh && kafka_jars "$$PWD"'
	$(MAKE) -C examples/python build
	$(MAKE) -C examples/java build

last-release:
	scripts/last-release.sh binaries
