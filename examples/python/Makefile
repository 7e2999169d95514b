BIN := .venv/bin

.PHONY: build lint run

build: dmi/v1/dmi_pb2.py ncmp_client/__init__.py

lint: build
	$(BIN)/ruff check --quiet
	$(BIN)/ruff format --check --quiet
	$(BIN)/mypy

run: build
	$(BIN)/python plugin.py

.venv/installed: requirements.txt
	python3 -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt
	touch $@

dmi/v1/dmi_pb2.py: ../../proto/dmi/v1/dmi.proto .venv/installed
	PATH="$(BIN):$$PATH" python -m grpc_tools.protoc --proto_path=../../proto --python_out=. --grpc_python_out=. --mypy_out=. --mypy_grpc_out=. dmi/v1/dmi.proto

ncmp_client/__init__.py: ../../proto/openapi/ncmp.yaml client-config.yaml .venv/installed
	rm -rf ncmp_client
	$(BIN)/openapi-python-client generate --path $< --config client-config.yaml --meta none --output-path ncmp_client --fail-on-warning
