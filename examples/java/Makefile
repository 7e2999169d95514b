MVN := mvn --batch-mode --quiet

.PHONY: build lint run

build:
	$(MVN) compile dependency:copy-dependencies

lint: build
	$(MVN) checkstyle:check

run: build
	java -cp 'target/classes:target/lib/*' org.example.lamps.Plugin
