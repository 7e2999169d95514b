openapi: 3.0.3
info:
  title: NCMP
  version: "1"
  description: |
    Reads and writes network devices (CM handles) through their DMI plugins.
    A request that names a Kafka `topic` is answered at once with a request id,
    and each of its targets then gets exactly one result on that topic.
tags:
  - {name: data, description: "Device data, passed through to plugins."}
  - {name: requests, description: What becomes of async requests.}
  - {name: dead letters, description: Kafka records that could not be handled.}
  - {name: inventory, description: The registered devices.}
  - {name: health, description: Probes and metrics.}

paths:
  /ncmp/v1/ch/{ref}/data/ds/{datastore}:
    parameters:
      - $ref: '#/components/parameters/ref'
      - $ref: '#/components/parameters/datastore'
      - name: resourceIdentifier
        in: query
        required: true
        description: The resource, in the plugin's own syntax.
        schema: {type: string, example: "stores:bookstore/categories=01"}
      - $ref: '#/components/parameters/topic'
      - $ref: '#/components/parameters/keep'
      - $ref: '#/components/parameters/completion'
      - $ref: '#/components/parameters/timeout'
      - $ref: '#/components/parameters/idempotencyKey'
    get:
      tags: [data]
      operationId: read
      summary: Read from a device
      parameters: &readParameters
        - name: options
          in: query
          description: Passed to the plugin as it is. A raw `;` is allowed.
          schema: {type: string, example: "(fields=name;books,depth=2)"}
      responses: &readResponses
        "200":
          description: The device's data, in the plugin's content type unless that is JSON. For an async read, an `Accepted`.
          content:
            "*/*": {}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "422": {$ref: '#/components/responses/KeyReused'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "500": {$ref: '#/components/responses/NotReady'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "502": {$ref: '#/components/responses/PluginFailed'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
    post:
      tags: [data]
      operationId: create
      summary: Create a child of a resource
      parameters: &digests
        - {name: Content-Digest, in: header, description: "sha-256 or sha-512 of the body, as in RFC 9530.", schema: {type: string}}
        - {name: Content-MD5, in: header, description: The body's MD5 in base64., schema: {type: string}}
      requestBody: {$ref: '#/components/requestBodies/Data'}
      responses:
        "200": {$ref: '#/components/responses/Accepted'}
        "201": {description: Created.}
        <<: &writeFailures
          "400": {$ref: '#/components/responses/Invalid'}
          "404": {$ref: '#/components/responses/NotFound'}
          "408": {$ref: '#/components/responses/Stalled'}
          "413": {$ref: '#/components/responses/TooLarge'}
          "415": {$ref: '#/components/responses/NotJSON'}
          "422": {$ref: '#/components/responses/KeyReused'}
          "429": {$ref: '#/components/responses/Overloaded'}
          "500": {$ref: '#/components/responses/NotReady'}
          "502": {$ref: '#/components/responses/PluginFailed'}
          "503": {$ref: '#/components/responses/Unavailable'}
          "504": {$ref: '#/components/responses/InDoubt'}
    put:
      tags: [data]
      operationId: update
      summary: Replace a resource
      parameters: *digests
      requestBody: {$ref: '#/components/requestBodies/Data'}
      responses:
        "200": {description: "Replaced, with no body. For an async write, an `Accepted`."}
        <<: *writeFailures
    patch:
      tags: [data]
      operationId: patch
      summary: Change part of a resource
      parameters: *digests
      requestBody:
        required: true
        description: JSON, under any content type that the plugin understands.
        content:
          "*/*": {}
      responses:
        "200":
          description: Changed, or accepted as an async write.
          content:
            application/json:
              schema: {oneOf: [$ref: '#/components/schemas/Patched', $ref: '#/components/schemas/Accepted']}
        <<: *writeFailures
    delete:
      tags: [data]
      operationId: delete
      summary: Remove a resource
      responses:
        "200": {$ref: '#/components/responses/Accepted'}
        "204": {description: Removed.}
        <<: *writeFailures

  /ncmp/v1/data/ch/{ref}/ds/{datastore}:
    parameters:
      - $ref: '#/components/parameters/ref'
      - $ref: '#/components/parameters/datastore'
      - {name: resourceIdentifier, in: query, schema: {type: string, default: /}}
      - $ref: '#/components/parameters/topic'
      - $ref: '#/components/parameters/keep'
      - $ref: '#/components/parameters/completion'
      - $ref: '#/components/parameters/timeout'
      - $ref: '#/components/parameters/idempotencyKey'
    get:
      tags: [data]
      operationId: readAtDesignAddress
      summary: Read from a device, at the address in ONAP's first design
      parameters: *readParameters
      responses: *readResponses

  /ncmp/v1/data:
    post:
      tags: [data]
      operationId: batch
      summary: Read from and write to many devices
      description: Needs `topic` or `keep`.
      parameters:
        - $ref: '#/components/parameters/topic'
        - $ref: '#/components/parameters/keep'
        - $ref: '#/components/parameters/completion'
        - $ref: '#/components/parameters/timeout'
        - $ref: '#/components/parameters/idempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Batch'}
      responses:
        "200": {$ref: '#/components/responses/Accepted'}
        "422": {$ref: '#/components/responses/KeyReused'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}

  /ncmp/v1/requests:
    get:
      tags: [requests]
      operationId: listRequests
      summary: List requests, newest first
      parameters:
        - {name: state, in: query, schema: {$ref: '#/components/schemas/RequestState'}}
        - {name: topic, in: query, schema: {type: string}}
        - {name: correlationId, in: query, description: The ce_id of a request by message., schema: {type: string}}
        - {name: since, in: query, description: Accepted at or after this time., schema: {type: string, format: date-time}}
        - {name: until, in: query, description: Accepted before this time., schema: {type: string, format: date-time}}
        - $ref: '#/components/parameters/pageLimit'
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [requests]
                properties:
                  requests: {type: array, items: {$ref: '#/components/schemas/RequestStatus'}}
                  next: {$ref: '#/components/schemas/NextPage'}
        "400": {$ref: '#/components/responses/Invalid'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/requests/{id}:
    parameters: [$ref: '#/components/parameters/requestId']
    get:
      tags: [requests]
      operationId: getRequest
      summary: Show how far a request has come
      parameters:
        - {name: wait, in: query, description: "Hold the answer until the request ends, for up to this long. At most 5m.", schema: {type: string, example: 30s}}
      responses: &statusResponses
        "200":
          description: The request's status.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RequestStatus'}
        <<: &lookupFailures
          "400": {$ref: '#/components/responses/Invalid'}
          "404": {$ref: '#/components/responses/NotFound'}
          "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/requests/{id}/cancel:
    parameters: [$ref: '#/components/parameters/requestId']
    post:
      tags: [requests]
      operationId: cancelRequest
      summary: Cancel the targets that have not been sent
      description: Safe to repeat. The request is running until those that were sent have their results too.
      responses: *statusResponses
  /ncmp/v1/requests/{id}/targets:
    parameters: [$ref: '#/components/parameters/requestId']
    get:
      tags: [requests]
      operationId: listTargets
      summary: List a request's targets and their codes
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [pending, succeeded, failed, cancelled, unknown, undeliverable]}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [targets]
                properties:
                  targets: {type: array, items: {$ref: '#/components/schemas/Target'}}
                  next: {$ref: '#/components/schemas/NextPage'}
        <<: *lookupFailures
  /ncmp/v1/requests/{id}/results:
    parameters: [$ref: '#/components/parameters/requestId']
    get:
      tags: [requests]
      operationId: streamResults
      summary: Stream the results of a request with keep=true
      parameters:
        - {name: after, in: query, description: The number of the last result that the client has., schema: {type: integer, default: 0}}
      responses:
        "200":
          description: A `Result` on each line, as they arrive. The stream ends with the request; if it must end sooner, the connection is broken.
          content:
            application/x-ndjson: {}
        "409": {$ref: '#/components/responses/Conflict'}
        <<: *lookupFailures
  /ncmp/v1/requests/{id}/results/{sha256}:
    parameters:
      - $ref: '#/components/parameters/requestId'
      - {name: sha256, in: path, required: true, schema: {type: string}}
      - {name: Range, in: header, schema: {type: string, example: bytes=0-1023}}
    get:
      tags: [requests]
      operationId: getLargeResult
      summary: Fetch a result that was too large for Kafka
      responses: &largeResponses
        "200": &largeResult
          description: The plugin's answer, or the range of it that was asked for.
          headers:
            ETag: {required: true, schema: {type: string}}
            Repr-Digest: {required: true, schema: {type: string}}
          content:
            "*/*": {}
        "206": *largeResult
        "304": {description: The client has it already.}
        "412": {description: If-Match names another result.}
        "416": {description: The range is outside the result.}
        <<: *lookupFailures
    head: {tags: [requests], operationId: describeLargeResult, summary: The headers alone, responses: *largeResponses}

  /ncmp/v1/dead-letters:
    get:
      tags: [dead letters]
      operationId: listDeadLetters
      summary: List dead letters, newest first
      parameters:
        - $ref: '#/components/parameters/pageLimit'
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: A page, without the records' keys, headers and values.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [deadLetters]
                properties:
                  deadLetters: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}}
                  next: {$ref: '#/components/schemas/NextPage'}
        "429": {$ref: '#/components/responses/Overloaded'}
        <<: *lookupFailures
  /ncmp/v1/dead-letters/{id}:
    parameters: &deadLetterId
      - {name: id, in: path, required: true, schema: {type: string, example: 0-17}}
    get:
      tags: [dead letters]
      operationId: getDeadLetter
      summary: Show a dead letter whole
      responses:
        "200":
          description: The letter.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DeadLetter'}
        "429": {$ref: '#/components/responses/Overloaded'}
        <<: *lookupFailures
  /ncmp/v1/dead-letters/{id}/replay:
    parameters: *deadLetterId
    post:
      tags: [dead letters]
      operationId: replayDeadLetter
      summary: Send an input to its origin again, or an undeliverable record to its destination
      responses:
        "200":
          description: The record is on this topic. The letter stays in the list.
          content:
            application/json:
              schema: {type: object, required: [topic], properties: {topic: {type: string}}}
        "409": {$ref: '#/components/responses/Conflict'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "504": {$ref: '#/components/responses/InDoubt'}
        <<: *lookupFailures

  /ncmp/v1/ch/{ref}:
    get:
      tags: [inventory]
      operationId: getHandle
      summary: Show a CM handle
      description: The reference may also be the distinguished name of an object inside the device.
      parameters:
        - $ref: '#/components/parameters/ref'
      responses:
        "200":
          description: The handle.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Handle'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}

  /ncmpInventory/v1/ch:
    post:
      tags: [inventory]
      operationId: register
      summary: Remove, create and update CM handles, in that order
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Registration'}
      responses:
        "200": {description: Every change was made.}
        "500":
          description: The listed changes were refused. All others were made.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RegistrationFailures'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}

  /actuator/health:
    get:
      tags: [health]
      operationId: health
      summary: The same as readiness
      responses: &healthResponses
        "200":
          description: Up.
          content: &health
            application/json:
              schema: {$ref: '#/components/schemas/Health'}
        "503": {description: "Down, for the reasons given.", content: *health}
  /actuator/health/readiness:
    get: {tags: [health], operationId: readiness, summary: Whether the service can do its work, responses: *healthResponses}
  /actuator/health/liveness:
    get: {tags: [health], operationId: liveness, summary: Whether the process answers, responses: *healthResponses}
  /actuator/prometheus:
    get:
      tags: [health]
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200": {description: The metrics., content: {text/plain: {}}}

components:
  parameters:
    ref:
      name: ref
      in: path
      required: true
      description: A CM handle id or an alternate id, percent-encoded once.
      schema: {type: string, example: device-1}
    datastore:
      name: datastore
      in: path
      required: true
      description: Only passthrough-running can be written.
      schema: {$ref: '#/components/schemas/Datastore'}
    topic:
      name: topic
      in: query
      description: Makes the request async. The result goes to this Kafka topic, which must exist.
      schema: {type: string, example: cps-broadcast}
    timeout:
      name: timeout
      in: query
      description: The deadline of an async request, queueing included, up to 24h.
      schema: {type: string, example: 90s}
    keep:
      name: keep
      in: query
      description: Makes the request async, and stores its results for /ncmp/v1/requests/{id}/results.
      schema: {type: boolean}
    completion:
      name: completion
      in: query
      description: Follows the last result on the topic with a summary event.
      schema: {type: boolean}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: Sending the same async request under the same key gives the same request id, and does not run it again.
      schema: {type: string}
    requestId: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
    pageLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    pageCursor: {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}

  requestBodies:
    Data:
      required: true
      content:
        application/json: {}
        application/yang-data+json: {}

  responses:
    Accepted:
      description: The async request is recorded, and each target will get a result.
      headers:
        Location: {required: true, description: The request's status., schema: {type: string}}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Accepted'}
    Invalid:
      description: The request is malformed, or its topic is illegal, reserved or not on the broker.
      content: &error
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    NotFound: {description: Nothing has that reference., content: *error}
    Conflict: {description: "It cannot be done, for the reason given.", content: *error}
    KeyReused: {description: The idempotency key belongs to another request., content: *error}
    Stalled: {description: The body did not arrive within a minute., content: *error}
    TooLarge: {description: The request is past the limit that the error names., content: *error}
    NotJSON: {description: The content type is not JSON., content: *error}
    Overloaded:
      description: Nothing was done, and the request can be sent again.
      headers: &retryAfter
        Retry-After: {required: true, schema: {type: integer}}
      content: *error
    NotReady: {description: The handle is not READY., content: *error}
    NotImplemented: {description: This NCMP does not have that part of ONAP's API., content: *error}
    Unavailable: {description: "A service or store is down, and nothing was done.", headers: *retryAfter, content: *error}
    InDoubt: {description: The request may have been accepted., content: *error}
    PluginFailed:
      description: The plugin failed, or could not be reached.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/PluginError'}

  schemas:
    Datastore:
      type: string
      enum: ["ncmp-datastore:passthrough-running", "ncmp-datastore:passthrough-operational"]
    Accepted:
      type: object
      additionalProperties: false
      required: [requestId]
      properties:
        requestId: {type: string, format: uuid}
    Batch:
      type: object
      required: [operations]
      properties:
        maxFailures: {type: integer, minimum: 1, description: Cancels the request once this many targets have failed.}
        operations:
          type: array
          items:
            type: object
            required: [operation, operationId, datastore]
            properties:
              operation: {type: string, enum: [read, create, update, patch, delete]}
              operationId: {type: string, description: Returned with each result. It need not be unique.}
              datastore: {$ref: '#/components/schemas/Datastore'}
              resourceIdentifier: {type: string}
              options: {type: string}
              targetIds: {type: array, description: CM handle ids or alternate ids., items: {type: string}}
              targetQuery: {$ref: '#/components/schemas/Search'}
              data: {description: "The body of a create, update or patch: a JSON value, or a string that holds the body's text."}
              dataType: {type: string, default: application/json}
    RequestState: {type: string, enum: [running, completed, cancelled]}
    RequestStatus:
      type: object
      additionalProperties: false
      required: [requestId, state, keep, acceptedAt, deadline, counts]
      properties:
        requestId: {type: string, format: uuid}
        state: {$ref: '#/components/schemas/RequestState'}
        topic: {type: string}
        correlationId: {type: string, description: The ce_id of a request by message.}
        keep: {type: boolean}
        acceptedAt: {type: string, format: date-time}
        deadline: {type: string, format: date-time}
        cancelledAt: {type: string, format: date-time}
        cancelledBy: {type: string, enum: [client, maxFailures]}
        finishedAt: {type: string, format: date-time}
        counts:
          type: object
          description: total is the sum of pending, succeeded and failed.
          additionalProperties: false
          required: [total, pending, succeeded, failed, cancelled, unknown, undeliverable]
          properties:
            total: {type: integer}
            pending: {type: integer}
            succeeded: {type: integer}
            failed: {type: integer}
            cancelled: {type: integer, description: Among the failed.}
            unknown: {type: integer, description: "Among the failed: writes that may have been applied."}
            undeliverable: {type: integer, description: Results that went to the dead letters.}
    Target:
      type: object
      additionalProperties: false
      required: [reference, state]
      properties:
        <<: &target
          operationId: {type: string}
          reference: {type: string, description: As the client wrote it.}
          cmHandle: {type: string, description: Absent if the reference names nothing.}
          statusCode: {type: string, example: "0"}
        state: {type: string, enum: [pending, succeeded, failed]}
        undeliverable: {type: boolean}
    Result:
      type: object
      required: [number, reference, statusCode, statusMessage]
      properties:
        <<: *target
        number: {type: integer, description: "From 1, without gaps."}
        statusMessage: {type: string}
        result: {}
    NextPage: {type: string, description: "The cursor of the next page, which a Link header gives too. Absent on the last."}
    DeadLetter:
      type: object
      additionalProperties: false
      required: [id, time, reason, details, size]
      properties:
        id: {type: string}
        time: {type: string, format: date-time}
        reason: {type: string, example: undeliverable}
        details: {type: string}
        origin: {type: object, properties: {topic: {type: string}, partition: {type: integer}, offset: {type: integer}}}
        destination: {type: string, description: The topic that an undeliverable record was meant for.}
        correlationId: {type: string}
        size: {type: integer}
        truncated: {type: boolean}
        key: {type: string}
        headers: {type: object, additionalProperties: {type: string}}
        value: {type: string}
        valueBase64: {type: string, format: byte, description: "In place of value, where that is not UTF-8."}
    Patched:
      type: object
      additionalProperties: false
      required: [headers, statusCode, statusCodeValue]
      properties:
        headers: {type: object, additionalProperties: {type: array, items: {type: string}}}
        body: {description: The plugin's answer., nullable: true}
        statusCode: {type: string, example: OK}
        statusCodeValue: {type: integer, example: 200}

    Properties:
      type: object
      additionalProperties: {type: string}
    Handle:
      type: object
      additionalProperties: false
      required: [cmHandle, publicCmHandleProperties, state, trustLevel, moduleSetTag, alternateId, dataProducerIdentifier]
      properties:
        cmHandle: {type: string}
        publicCmHandleProperties: {type: array, minItems: 1, maxItems: 1, items: {$ref: '#/components/schemas/Properties'}}
        state: {$ref: '#/components/schemas/State'}
        trustLevel: {$ref: '#/components/schemas/TrustLevel'}
        moduleSetTag: {type: string}
        alternateId: {type: string}
        dataProducerIdentifier: {type: string}
    State:
      type: object
      additionalProperties: false
      required: [cmHandleState, lastUpdateTime]
      properties:
        cmHandleState: {type: string, enum: [ADVISED, READY, LOCKED]}
        lockReason:
          type: object
          required: [reason, details]
          properties:
            reason: {type: string, example: MODULE_SYNC_FAILED}
            details: {type: string}
        lastUpdateTime: {type: string, pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+0000$'}
        dataSyncEnabled: {type: boolean}
        dataSyncState:
          type: object
          properties:
            operational: {type: object, properties: {syncState: {type: string, example: NONE_REQUESTED}}}
    TrustLevel: {type: string, enum: [COMPLETE, NONE]}
    Registration:
      type: object
      properties:
        dmiPlugin: {type: string, description: "An http, https, grpc or grpcs URL.", example: "grpc://plugin:9192"}
        dmiDataPlugin: {type: string, description: Takes the place of dmiPlugin for reads and writes.}
        dmiModelPlugin: {type: string, description: Takes the place of dmiPlugin for module sync.}
        dmiDatajobsReadPlugin: {type: string}
        dmiDatajobsWritePlugin: {type: string}
        removedCmHandles: {type: array, items: {type: string}}
        createdCmHandles: {type: array, items: {$ref: '#/components/schemas/RegisteredHandle'}}
        updatedCmHandles: {type: array, items: {$ref: '#/components/schemas/RegisteredHandle'}}
    RegisteredHandle:
      type: object
      required: [cmHandle]
      properties:
        cmHandle: {type: string, description: "No spaces, and no ASCII punctuation but - and _."}
        alternateId: {type: string, description: "Any text that no other handle goes by. It can be set once."}
        moduleSetTag: {type: string, description: Shared by devices with the same modules. Ignored in an update.}
        dataProducerIdentifier: {type: string}
        trustLevel: {$ref: '#/components/schemas/TrustLevel'}
        publicCmHandleProperties: {$ref: '#/components/schemas/PropertyChanges'}
        cmHandleProperties: {$ref: '#/components/schemas/PropertyChanges'}
    PropertyChanges:
      type: object
      description: Numbers and booleans are stored as text. null deletes a property, and others stay.
      additionalProperties: {nullable: true}
    RegistrationFailures:
      type: object
      additionalProperties: false
      required: [failedCreatedCmHandles, failedUpdatedCmHandles, failedRemovedCmHandles, failedUpgradeCmHandles]
      properties:
        failedCreatedCmHandles: &failures
          type: array
          items:
            type: object
            required: [cmHandle, errorCode, errorText]
            properties:
              cmHandle: {type: string}
              errorCode: {type: string, example: "109"}
              errorText: {type: string}
        failedUpdatedCmHandles: *failures
        failedRemovedCmHandles: *failures
        failedUpgradeCmHandles: *failures

    Error:
      type: object
      additionalProperties: false
      required: [status, message, details]
      properties:
        status: {type: string, pattern: '^\d{3} [A-Z_]+$', example: 404 NOT_FOUND}
        message: {type: string}
        details: {type: string}
        requestId: {type: string, description: Given with a 504.}
    PluginError:
      type: object
      additionalProperties: false
      required: [message, dmi-response]
      properties:
        message: {type: string}
        dmi-response:
          type: object
          required: [http-code, body]
          properties:
            http-code: {type: integer, description: "The plugin's status, or 503 if it gave none, or 500 if its answer is unusable."}
            body: {type: string, description: "The plugin's body as a JSON string, quotes included."}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [UP, DOWN]}
        components: {type: object, description: The checks that are failing.}
