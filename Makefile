COMMANDS := ./cmd/ncmpctl $(addprefix ./,$(wildcard services/*))
MODULES := ./proto ./pkg ./test $(COMMANDS)
# The race detector needs cgo, and cgo needs a C compiler.
RACE ?= $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build run test test-real lint generate tidy tools

build:
	go build -o bin/ $(COMMANDS)

run: build
	bin/ncmpctl dev

test:
	go test $(RACE) -count=1 -timeout=20m work

test-real:
	scripts/with-real-servers.sh go test -count=1 -timeout=20m ./test/...

lint: tools
	cd proto && buf lint && buf format --diff --exit-code
	scripts/check-generated.sh
	for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy -diff) || exit 1; done
	golangci-lint run $(addsuffix /...,$(MODULES))
	shellcheck scripts/*.sh .ci/run

generate: tools
	cd proto && buf format --write && buf generate

tidy:
	for module in $(MODULES); do (cd $$module && GOWORK=off go mod tidy) || exit 1; done

tools:
	scripts/install-tools.sh
