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
    get:
      tags: [data]
      operationId: read
      summary: Read from a device
      parameters: &readParameters
        - name: options
          in: query
          description: Passed to the plugin as it is. A raw `;` is allowed.
          schema: {type: string, example: "(fields=name;books,depth=2)"}
        - $ref: '#/components/parameters/topic'
        - $ref: '#/components/parameters/timeout'
      responses: &readResponses
        "200":
          description: The device's data, in the plugin's content type unless that is JSON. With `topic`, an `Accepted`.
          content:
            "*/*": {}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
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
      requestBody: {$ref: '#/components/requestBodies/Data'}
      responses:
        "201": {description: Created.}
        <<: &writeFailures
          "400": {$ref: '#/components/responses/Invalid'}
          "404": {$ref: '#/components/responses/NotFound'}
          "408": {$ref: '#/components/responses/Stalled'}
          "413": {$ref: '#/components/responses/TooLarge'}
          "415": {$ref: '#/components/responses/NotJSON'}
          "429": {$ref: '#/components/responses/Overloaded'}
          "500": {$ref: '#/components/responses/NotReady'}
          "502": {$ref: '#/components/responses/PluginFailed'}
          "503": {$ref: '#/components/responses/Unavailable'}
    put:
      tags: [data]
      operationId: update
      summary: Replace a resource
      requestBody: {$ref: '#/components/requestBodies/Data'}
      responses:
        "200": {description: Replaced.}
        <<: *writeFailures
    patch:
      tags: [data]
      operationId: patch
      summary: Change part of a resource
      requestBody:
        required: true
        description: JSON, under any content type that the plugin understands.
        content:
          "*/*": {}
      responses:
        "200":
          description: Changed.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Patched'}
        <<: *writeFailures
    delete:
      tags: [data]
      operationId: delete
      summary: Remove a resource
      responses:
        "204": {description: Removed.}
        <<: *writeFailures

  /ncmp/v1/data/ch/{ref}/ds/{datastore}:
    parameters:
      - $ref: '#/components/parameters/ref'
      - $ref: '#/components/parameters/datastore'
      - {name: resourceIdentifier, in: query, schema: {type: string, default: /}}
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
      summary: Read from many devices
      parameters:
        - {name: topic, in: query, required: true, description: The Kafka topic for the results., schema: {type: string}}
        - $ref: '#/components/parameters/timeout'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Batch'}
      responses:
        "200":
          description: The request is recorded, and each target will get a result.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Accepted'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}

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

  requestBodies:
    Data:
      required: true
      content:
        application/json: {}
        application/yang-data+json: {}

  responses:
    Invalid:
      description: The request is malformed, or its topic is illegal, reserved or not on the broker.
      content: &error
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    NotFound: {description: Nothing has that reference., content: *error}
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
        operations:
          type: array
          items:
            type: object
            required: [operation, operationId, datastore]
            properties:
              operation: {type: string, enum: [read]}
              operationId: {type: string, description: Returned with each result. It need not be unique.}
              datastore: {$ref: '#/components/schemas/Datastore'}
              resourceIdentifier: {type: string}
              options: {type: string}
              targetIds: {type: array, description: CM handle ids or alternate ids., items: {type: string}}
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
