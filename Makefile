COMMANDS := ./cmd/ncmpctl $(addprefix ./,$(wildcard services/*))
MODULES := ./proto ./pkg ./internal ./test $(COMMANDS)
SCRIPTS := $(wildcard services/ncmp-gateway/internal/console/assets/*.js)
# The race detector needs cgo, and cgo needs a C compiler.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
export PATH := $(CURDIR)/.tools/bin:$(PATH)

PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --match 'v*' --always --dirty 2>/dev/null)
DIST ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

.PHONY: build install dist images run test test-real test-console test-examples bench chaos freeze lint generate tidy tools

build:
	go build -o bin/ $(COMMANDS)

install:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X example.com/ncmp/pkg/service.release=$(VERSION)' -o '$(DESTDIR)$(PREFIX)/bin/' $(COMMANDS)

dist:
	scripts/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

images:
	$(if $(and $(REPOSITORY),$(BASE)),,$(error Give REPOSITORY, where to push, and BASE, an image with CA certificates))
	KO_DOCKER_REPO='$(REPOSITORY)' KO_DEFAULTBASEIMAGE='$(BASE)' VERSION='$(VERSION)' ko build --base-import-paths --sbom=none \
		--image-user=65532:65532 --tags='$(VERSION)' $(addprefix --platform=,$(filter linux/%,$(PLATFORMS))) $(COMMANDS)

run: build
	bin/ncmpctl dev

# The race detector's pointer checks make SQLite so slow that a large transaction can time out.
test:
	GOFLAGS='$(GOFLAGS) -gcflags=modernc.org/...=-d=checkptr=0' go test $(RACE) -parallel=4 -count=1 -timeout=30m work

# One package at a time, since each fills a small machine.
test-real:
	scripts/install-tools.sh deploy
	go build work
	scripts/with-real-servers.sh go test -p 1 -parallel=5 -count=1 -timeout=20m ./test/...

test-console:
	scripts/install-browser.sh
	NCMP_TEST_BROWSER=1 go test -count=1 -timeout=10m ./test/console

test-examples:
	$(MAKE) -C examples/python lint
	$(MAKE) -C examples/java lint
	NCMP_TEST_EXAMPLES=1 go test -count=1 -timeout=10m ./test/examples

bench:
	scripts/with-real-servers.sh go test ./test/bench -run '^$$' -bench . -benchtime 1x -v -timeout 30m

chaos:
	scripts/chaos.sh $(CHAOS)

# Run it at each release, and commit what it writes.
freeze: tools
	$(if $(RELEASE),,$(error Give RELEASE, such as v0.1.0))
	cd proto && buf build --exclude-source-info --output released.binpb
	go test -count=1 ./test/e2e -run TestDumpStores -dump-store '$(RELEASE)'
	scripts/with-real-servers.sh go test -count=1 ./test/e2e -run TestDumpStores -dump-store '$(RELEASE)'

lint: tools
	cd proto && buf lint && buf format --diff --exit-code && buf breaking --against released.binpb
	scripts/check-generated.sh
	for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy -diff) || exit 1; done
	golangci-lint run $(addsuffix /...,$(MODULES))
	eslint --config scripts/eslint.config.mjs $(SCRIPTS)
	tsc --noEmit --allowJs --checkJs --strict --target es2022 --lib es2022,dom,dom.iterable $(SCRIPTS)
	shellcheck scripts/*.sh .ci/run

generate: tools
	cd proto && buf format --write && buf generate

tidy:
	for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy) || exit 1; done

tools:
	scripts/install-tools.sh
