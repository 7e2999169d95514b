paths:
  /v3/preview-programs:
    get:
      tags: [previews]
      operationId: listPreviewPrograms
      summary: The programs, their stages, and the shapes of their records and mocks
      responses:
        "200":
          description: All programs.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [programs]
                properties:
                  programs: {type: array, items: {$ref: '#/components/schemas/PreviewProgram'}}
  /v3/namespaces/{namespace}/previews:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
    post:
      tags: [previews]
      operationId: startPreview
      summary: See what a request, subscription or stream would do
      description: Nothing is written to a device, a topic, the ledger or the subscriptions. A fault in the configuration shows as `DEPLOY_FAILED`.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PreviewRequest'}
      responses:
        "200":
          description: It is stored, and runs.
          headers:
            Location: {required: true, description: Its status., schema: {type: string}}
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [namespace, application]
                properties:
                  namespace: {type: string}
                  application: {type: string, format: uuid, description: The preview's id.}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
    get:
      tags: [previews]
      operationId: listPreviews
      summary: A namespace's previews, newest first
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page, without the requests.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [previews]
                properties:
                  previews: {type: array, items: {$ref: '#/components/schemas/PreviewStatus'}}
                  next: {type: string}
        "400": {$ref: '#/components/responses/Invalid'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /v3/namespaces/{namespace}/previews/{id}/status:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
      - {$ref: '#/components/parameters/PreviewID'}
    get:
      tags: [previews]
      operationId: getPreviewStatus
      summary: Where a preview stands
      parameters:
        - {name: wait, in: query, description: "Holds the answer until it ends, for up to 5m.", schema: {type: string, example: 30s}}
      responses:
        "200":
          description: The status, with the request.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PreviewStatus'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /v3/namespaces/{namespace}/previews/{id}/stop:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
      - {$ref: '#/components/parameters/PreviewID'}
    post:
      tags: [previews]
      operationId: stopPreview
      summary: Stop a preview that is running
      responses:
        "200":
          description: It is `KILLED`. One that had ended gets 400.
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /v3/namespaces/{namespace}/previews/{id}/loggers:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
      - {$ref: '#/components/parameters/PreviewID'}
    get:
      tags: [previews]
      operationId: listPreviewLoggers
      summary: The names of its loggers, one for each stage
      responses:
        "200":
          description: In the order of the stages, and empty until the run has ended.
          content:
            application/json:
              schema: {type: array, items: {type: string}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /v3/namespaces/{namespace}/previews/{id}/loggers/{name}:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
      - {$ref: '#/components/parameters/PreviewID'}
    get:
      tags: [previews]
      operationId: getPreviewLogger
      summary: The first records of one stage
      parameters:
        - {name: name, in: path, required: true, schema: {type: string, example: dispatch}}
      responses:
        "200":
          description: Records by property.
          content:
            application/json:
              schema:
                type: object
                required: [records.in, records.out, records.error]
                additionalProperties: {type: array, items: {nullable: true}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /v3/namespaces/{namespace}/previews/{id}/logs:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
      - {$ref: '#/components/parameters/PreviewID'}
    get:
      tags: [previews]
      operationId: getPreviewLogs
      summary: Its log
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [text, json], default: text}}
      responses:
        "200":
          description: Empty until the run has ended.
          content:
            text/plain:
              schema: {type: string}
            application/json:
              schema:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [time, level, message]
                  properties:
                    time: {type: string, format: date-time}
                    level: {type: string, enum: [INFO, WARN]}
                    message: {type: string}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /v3/namespaces/{namespace}/previews/{id}/metrics:
    parameters:
      - {$ref: '#/components/parameters/PreviewNamespace'}
      - {$ref: '#/components/parameters/PreviewID'}
    get:
      tags: [previews]
      operationId: getPreviewMetrics
      summary: Full counts and times, by stage and by plugin
      responses:
        "200":
          description: Empty until the run has ended.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [stages, plugins]
                properties:
                  stages: {type: array, items: {$ref: '#/components/schemas/PreviewMeasures'}}
                  plugins: {type: array, items: {$ref: '#/components/schemas/PreviewMeasures'}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}

components:
  parameters:
    PreviewNamespace: {name: namespace, in: path, required: true, schema: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', example: default}}
    PreviewID: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
  schemas:
    PreviewRequest:
      type: object
      required: [preview]
      properties:
        artifact: {description: Only echoed.}
        name: {description: Only echoed.}
        preview:
          type: object
          required: [programId]
          properties:
            programId: {type: string, enum: [data-operation, subscription, changes, graph]}
            programType: {description: Only echoed.}
            runtimeArgs: {type: object, additionalProperties: {type: string}, description: Each program lists its own.}
            timeout: {type: number, description: "In minutes, up to `NCMP_PREVIEW_TIMEOUT`."}
        config:
          type: object
          properties:
            input: {description: What the real entry point takes.}
            numOfRecordsPreview: {type: integer, minimum: 1, maximum: 5000, default: 100}
            appPreviewConfig:
              type: object
              additionalProperties: false
              properties:
                startStages: {type: array, maxItems: 1, items: {type: string}}
                endStages: {type: array, maxItems: 1, items: {type: string}}
                useRealDatasets:
                  type: array
                  items: {type: string, enum: [inventory, subscriptions, devices]}
                  default: [inventory, subscriptions]
                outputs:
                  type: object
                  description: Mock records by stage.
                  additionalProperties:
                    type: object
                    additionalProperties: false
                    required: [data]
                    properties:
                      data: {type: array, items: {}}
      example:
        preview: {programId: data-operation}
        config:
          input:
            operations:
              - {operation: delete, operationId: drop, datastore: "ncmp-datastore:passthrough-running", resourceIdentifier: "radio:node/cell=1", targetQuery: {}}
    PreviewStatus:
      type: object
      additionalProperties: false
      required: [namespace, application, previewStatus, failureMessage, submitTime]
      properties:
        namespace: {type: string}
        application: {type: string, format: uuid}
        programId: {type: string, description: Left out if there is no such program.}
        previewStatus: {type: string, enum: [RUNNING, COMPLETED, DEPLOY_FAILED, RUNTIME_FAILED, KILLED, KILLED_BY_TIMER]}
        failureMessage: {type: string, nullable: true}
        submitTime: {type: integer, format: int64, description: Milliseconds since 1970.}
        endTime: {type: integer, format: int64}
        request: {type: object, description: As it was sent.}
    PreviewMeasures:
      type: object
      additionalProperties: false
      required: [counts, elapsedMs, simulatedMs]
      properties:
        name: {type: string, description: A stage's.}
        plugin: {type: string, description: A plugin's URL.}
        counts:
          type: object
          description: A stage's records by property, or a plugin's calls, targets, succeeded, failed and realReads.
          additionalProperties: {type: integer}
        elapsedMs: {type: number, description: "The real time in a stage, or that of a plugin's real reads together."}
        simulatedMs: {type: number, description: "When it was last at work, on the simulated clock."}
    PreviewProgram:
      type: object
      additionalProperties: false
      required: [programId, input, runtimeArgs, stages]
      properties:
        programId: {type: string}
        input: {type: string}
        runtimeArgs: {type: object, additionalProperties: {type: string}}
        stages:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name, service, records]
            properties:
              name: {type: string}
              service: {type: string}
              records: {type: object, additionalProperties: {$ref: '#/components/schemas/PreviewShape'}}
              mock: {$ref: '#/components/schemas/PreviewShape'}
    PreviewShape:
      type: object
      additionalProperties: false
      required: [description, members]
      properties:
        description: {type: string}
        members: {type: array, items: {type: string}, description: Empty where the record is the client's own input.}
