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
  - {name: ProvMnS, description: "3GPP's API for managed objects, passed through to REST plugins."}
  - {name: data jobs, description: "Writes to many managed objects, which plugins run by themselves."}
  - {name: import, description: Taking an installation of ONAP over. These are for admins.}
  - {name: requests, description: What becomes of async requests.}
  - {name: dead letters, description: Kafka records that could not be handled.}
  - {name: inventory, description: The registered devices.}
  - {name: subscriptions, description: Subscriptions to devices' changes.}
  - {name: configurations, description: "Copies of device data, their history, and audits. Without config-manager, these answer 501."}
  - {name: roll-outs, description: "Changes that are planned, written in waves, and undone. Without config-manager, these answer 501."}
  - {name: previews, description: "What a request, a subscription or a stream would do."}
  - {name: health, description: Probes and metrics.}

# NCMP_AUTH picks one. The probes, the metrics and the routes for streams' producers never need a login.
security:
  - {}
  - basic: []
  - bearer: []

x-responses-of-every-route:
  "401": Unauthenticated
  "403": Forbidden
  "412": Conditional
  "429": Overloaded
  "503": Unavailable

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
      - $ref: '#/components/parameters/comment'
      - $ref: '#/components/parameters/idempotencyKey'
    get:
      tags: [data]
      operationId: read
      summary: Read from a device
      parameters: &readParameters
        - name: options
          in: query
          description: Passed to the plugin as it is. A raw `;` is allowed, as in `(fields=name;books,depth=2)`.
          schema: {type: string}
        - &descendants
          name: include-descendants
          in: query
          description: For the cache, `ncmp-datastore:operational`, whose resources are XPaths. Without it, a node has only its leaves.
          schema: {type: boolean, default: false}
      responses: &readResponses
        "200":
          description: The device's data, in the plugin's content type unless that is JSON. For an async read, an `Accepted`.
          headers: &cacheAge
            NCMP-Read-At: {description: "From the cache: when the device was read.", schema: {type: string, format: date-time}}
            NCMP-Stale: {description: "From the cache: whether a change is known to have come since.", schema: {type: boolean}}
          content: &deviceData
            application/json:
              schema: {$ref: '#/components/schemas/DeviceData'}
            "*/*": {schema: {$ref: '#/components/schemas/Bytes'}}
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
      description: Where the resource is an RPC or an action, and the plugin knows such, this runs it. Without input, the body is `{}`.
      parameters: &digests
        - &writeOptions
          name: options
          in: query
          description: Passed to the plugin. A write with `validate-only` or `confirmed` is refused unless the plugin honours that. An example is `(validate-only=true)`.
          schema: {type: string}
        - {name: Content-Digest, in: header, description: "sha-256 or sha-512 of the body, as in RFC 9530.", schema: {type: string}}
        - {name: Content-MD5, in: header, description: The body's MD5 in base64., schema: {type: string}}
      requestBody:
        required: true
        description: The type can also be application/yang-data+json.
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeviceData'}
            example: {books: [{title: Dubliners, price: 12}]}
      responses:
        "200":
          description: The output of an RPC or action. For an async write, an `Accepted`.
          content: *deviceData
        "201": {description: Created.}
        "204": {description: An RPC or action ran and gave no output.}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409": {$ref: '#/components/responses/Vetoed'}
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
      requestBody:
        required: true
        description: The type can also be application/yang-data+json.
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeviceData'}
            example: {categories: [{code: "01", name: Fiction}]}
      responses:
        "200": {description: "Replaced, with no body. For an async write, an `Accepted`."}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409": {$ref: '#/components/responses/Vetoed'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "422": {$ref: '#/components/responses/KeyReused'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "500": {$ref: '#/components/responses/NotReady'}
        "502": {$ref: '#/components/responses/PluginFailed'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
    patch:
      tags: [data]
      operationId: patch
      summary: Change part of a resource
      parameters: *digests
      requestBody:
        required: true
        description: JSON, under any content type that the plugin understands. XML, under a type that says so, is converted to JSON.
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeviceData'}
            example: {categories: [{code: "01", name: Novels}]}
      responses:
        "200":
          description: Changed, or accepted as an async write.
          content:
            application/json:
              schema: {oneOf: [$ref: '#/components/schemas/Patched', $ref: '#/components/schemas/Accepted']}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409": {$ref: '#/components/responses/Vetoed'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "422": {$ref: '#/components/responses/KeyReused'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "500": {$ref: '#/components/responses/NotReady'}
        "502": {$ref: '#/components/responses/PluginFailed'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
    delete:
      tags: [data]
      operationId: delete
      summary: Remove a resource
      parameters: [*writeOptions]
      responses:
        "200": {$ref: '#/components/responses/Accepted'}
        "204": {description: Removed.}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409": {$ref: '#/components/responses/Vetoed'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "422": {$ref: '#/components/responses/KeyReused'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "500": {$ref: '#/components/responses/NotReady'}
        "502": {$ref: '#/components/responses/PluginFailed'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}

  /ncmp/v1/data/ch/{ref}/ds/{datastore}:
    parameters:
      - $ref: '#/components/parameters/ref'
      - $ref: '#/components/parameters/datastore'
      - {name: resourceIdentifier, in: query, schema: {type: string, default: /}}
      - $ref: '#/components/parameters/topic'
      - $ref: '#/components/parameters/keep'
      - $ref: '#/components/parameters/completion'
      - $ref: '#/components/parameters/timeout'
      - $ref: '#/components/parameters/comment'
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
        - {name: keep, in: query, description: "Stores the results for /ncmp/v1/requests/{id}/results.", schema: {type: boolean, example: true}}
        - $ref: '#/components/parameters/completion'
        - $ref: '#/components/parameters/timeout'
        - $ref: '#/components/parameters/comment'
        - $ref: '#/components/parameters/idempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Batch'}
            example:
              operations:
                - {operation: read, operationId: cells, datastore: "ncmp-datastore:passthrough-running", resourceIdentifier: "radio:node", targetIds: [device-1, device-2]}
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

  /ProvMnS/v1/{name}:
    parameters:
      - name: name
        in: path
        required: true
        description: The object's distinguished name. Its slashes are not escaped.
        schema: {type: string, example: SubNetwork=Lab/ManagedElement=device-2/cell=1}
    get:
      tags: [ProvMnS]
      operationId: getObject
      summary: Read a managed object
      parameters:
        - {name: scopeType, in: query, schema: {type: string, enum: [BASE_ONLY, BASE_NTH_LEVEL, BASE_SUBTREE, BASE_ALL]}}
        - {name: scopeLevel, in: query, schema: {type: integer}}
        - {name: filter, in: query, schema: {type: string}}
        - {name: attributes, in: query, schema: {type: string}}
        - {name: fields, in: query, schema: {type: string}}
        - {name: dataNodeSelector, in: query, schema: {type: string}}
      responses: &relayed
        default: {$ref: '#/components/responses/Relayed'}
    put:
      tags: [ProvMnS]
      operationId: putObject
      summary: Create or replace a managed object
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
            example: {id: "1", attributes: {band: n78, power-dbm: 30}}
      responses: *relayed
    patch:
      tags: [ProvMnS]
      operationId: patchObject
      summary: Change managed objects at or below this one
      requestBody:
        required: true
        content:
          application/json-patch+json: &jsonPatch
            schema: {$ref: '#/components/schemas/JSONPatch'}
            example: [{op: replace, path: "#/attributes/power-dbm", value: 33}]
          application/3gpp-json-patch+json: *jsonPatch
      responses: *relayed
    delete: {tags: [ProvMnS], operationId: deleteObject, summary: Remove a managed object, responses: *relayed}

  /prov-mns-extensions/v1alpha1/actions/{name}:
    post:
      tags: [ProvMnS]
      operationId: runAction
      summary: Run an action, whose name follows the object's after a slash
      parameters: [{name: name, in: path, required: true, description: The object's name and then the action's. Its slashes are not escaped., schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {customProperties: {type: object}, value: {type: object}}}
            example: {value: {}}
      responses: *relayed

  /do-not-use/dataJobs/{id}/write:
    post:
      tags: [data jobs]
      operationId: writeDataJob
      summary: Give each data producer its part of a job
      parameters: [{name: id, in: path, required: true, schema: {type: string, example: job-1}}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [dataJobWriteRequest]
              properties:
                dataJobMetadata:
                  type: object
                  properties: {destination: {type: string}, dataAcceptType: {type: string}, dataContentType: {type: string}}
                dataJobWriteRequest:
                  type: object
                  required: [data]
                  properties:
                    data:
                      type: array
                      items:
                        type: object
                        required: [path, op]
                        properties: {path: {type: string}, op: {type: string}, operationId: {type: string}, value: {nullable: true}}
            example:
              dataJobWriteRequest:
                data: [{operationId: "0", op: add, path: /SubNetwork=Lab/ManagedElement=device-2/cell=7, value: {attributes: {band: n78}}}]
      responses:
        "200":
          description: Every producer has taken its sub-job.
          content:
            application/json:
              schema: &subJobs {type: array, items: {$ref: '#/components/schemas/SubJob'}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409": {$ref: '#/components/responses/Conflict'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "500":
          description: Some sub-jobs have failed, and the others are under way.
          content:
            application/json:
              schema:
                type: object
                required: [status, message, details]
                properties: {status: {type: string}, message: {type: string}, details: {type: string}, subJobs: *subJobs, failedSubJobs: *subJobs}

  /do-not-use/dataJobs/read:
    post:
      tags: [data jobs]
      operationId: readDataJob
      summary: Sort a job's selectors by where they would go. No plugin is called
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [readProperties]
              properties:
                readProperties: {type: object, properties: {dataNodeSelector: {type: string}}}
            example: {readProperties: {dataNodeSelector: '/SubNetwork[id="Lab"]/ManagedElement[id="device-2"]'}}
      responses:
        "200":
          description: The selectors.
          content:
            application/json:
              schema:
                type: object
                required: [broadcastSelectors, dmiSelectors, notReadySelectors, errorSelectors]
                properties:
                  broadcastSelectors: {$ref: '#/components/schemas/Texts'}
                  dmiSelectors:
                    type: object
                    description: "By plugin, and then by `<plugin>#<producer>`."
                    additionalProperties: {type: object, additionalProperties: {$ref: '#/components/schemas/Texts'}}
                  notReadySelectors: {$ref: '#/components/schemas/Texts'}
                  errorSelectors: {$ref: '#/components/schemas/Texts'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}

  /ncmp/v1/data-jobs/{subJobId}/status:
    parameters: &subJob
      - {name: subJobId, in: path, required: true, schema: {type: string}}
      - {name: dmiServiceName, in: query, required: true, schema: {type: string}}
      - {name: dataProducerId, in: query, required: true, schema: {type: string}}
    get: {tags: [data jobs], operationId: getSubJobStatus, summary: Ask a producer how far its sub-job has come, responses: *relayed}

  /ncmp/v1/data-jobs/{subJobId}/result:
    parameters: *subJob
    get:
      tags: [data jobs]
      operationId: getSubJobResult
      summary: Ask a producer for its sub-job's result
      parameters: [{name: destination, in: query, schema: {type: string}}]
      responses: *relayed

  /ncmpInventory/v1/import/modules:
    post:
      tags: [import]
      operationId: importModules
      summary: Import YANG texts
      requestBody: &importedModules
        required: true
        content:
          application/json:
            schema: {type: object, properties: {modules: {type: array, maxItems: 5000, items: {$ref: '#/components/schemas/ImportedModule'}}}}
            example: {modules: [{name: lamp, revision: "2026-01-01", yangSource: 'module lamp { namespace "urn:lamp"; prefix l; }'}]}
      responses: &importResponses
        "200": {$ref: '#/components/responses/Imported'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmpInventory/v1/import/modules/check:
    post: {tags: [import], operationId: checkImportOfModules, summary: Say what that would do, requestBody: *importedModules, responses: *importResponses}

  /ncmpInventory/v1/import/handles:
    post:
      tags: [import]
      operationId: importHandles
      summary: Import CM handles, without events or calls to plugins
      requestBody: &importedHandles
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                removedCmHandles: {$ref: '#/components/schemas/Texts'}
                moduleSets: {type: array, items: {type: array, items: {$ref: '#/components/schemas/ImportedModule'}}}
                cmHandles: {type: array, maxItems: 5000, items: {$ref: '#/components/schemas/ImportedHandle'}}
            example: {cmHandles: [{cmHandle: imported-1, cmHandleState: ADVISED, dmiPlugin: "grpc://127.0.0.1:9192"}]}
      responses: *importResponses
  /ncmpInventory/v1/import/handles/check:
    post: {tags: [import], operationId: checkImportOfHandles, summary: Say what that would do, requestBody: *importedHandles, responses: *importResponses}

  /ncmpInventory/v1/import/subscriptions:
    post:
      tags: [import]
      operationId: importSubscriptions
      summary: Import a data-job subscription, or with no selectors its removal
      requestBody: &importedSubscriptions
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [subscriptionId]
              properties:
                subscriptionId: {type: string}
                accepted: {$ref: '#/components/schemas/Texts'}
                rejected: {$ref: '#/components/schemas/Texts'}
                unanswered: {$ref: '#/components/schemas/Texts'}
            example: {subscriptionId: job-1, accepted: ['/SubNetwork[id="Lab"]/ManagedElement[id="device-2"]']}
      responses: *importResponses
  /ncmpInventory/v1/import/subscriptions/check:
    post: {tags: [import], operationId: checkImportOfSubscriptions, summary: Say what that would do, requestBody: *importedSubscriptions, responses: *importResponses}

  /ncmpInventory/v1/export:
    get:
      tags: [import]
      operationId: exportHandles
      summary: List CM handles with their plugins and private properties
      parameters:
        - {name: limit, in: query, schema: {type: integer, default: 100, maximum: 1000}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page, in the order of registration.
          content:
            application/json:
              schema:
                type: object
                required: [cmHandles]
                properties:
                  cmHandles: {type: array, items: {$ref: '#/components/schemas/ImportedHandle'}}
                  next: {type: string}
        "400": {$ref: '#/components/responses/Invalid'}

  /ncmp/v1/requests:
    get:
      tags: [requests]
      operationId: listRequests
      summary: List requests, newest first
      parameters:
        - {name: state, in: query, schema: {$ref: '#/components/schemas/RequestState'}}
        - {name: topic, in: query, schema: {type: string}}
        - {name: correlationId, in: query, description: The ce_id of a request by message., schema: {type: string}}
        - {name: cmHandle, in: query, description: "Only those that name this device. A page can then be short, though more follow.", schema: {type: string}}
        - {name: client, in: query, description: Only those of this client. Only an admin sees another's., schema: {type: string}}
        - {name: since, in: query, description: Accepted at or after this time., schema: {type: string, format: date-time}}
        - {name: until, in: query, description: Accepted before this time., schema: {type: string, format: date-time}}
        - $ref: '#/components/parameters/pageLimit'
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RequestPage'}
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
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
    delete:
      tags: [requests]
      operationId: deleteRequest
      summary: Delete a finished request's stored results
      description: A request that only read is then not found. One that wrote keeps its status and targets. The idempotency key stays in use.
      responses:
        "204": {description: Its storage is free.}
        "409": {$ref: '#/components/responses/Conflict'}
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
        - {name: statusCode, in: query, description: Such as 102., schema: {type: string}}
        - {name: details, in: query, description: "Adds the header X-Total-Count and, where results are kept, each target's reason and resultNumber.", schema: {type: boolean}}
        - {name: text, in: query, description: "Only those with this in their reference, id or reason, in either case. It implies details.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TargetPage'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/requests/{id}/failures:
    parameters: [$ref: '#/components/parameters/requestId']
    get:
      tags: [requests]
      operationId: listFailures
      summary: Count a request's failed targets by code
      parameters:
        - {name: byReason, in: query, description: "Where results are kept, parts each code by the devices' own words, for the first 50 reasons.", schema: {type: boolean}}
      responses:
        "200":
          description: One group for each code, the largest first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Failures'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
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
            application/x-ndjson: {schema: {type: string}}
        "409": {$ref: '#/components/responses/Conflict'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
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
            "*/*": {schema: {$ref: '#/components/schemas/Bytes'}}
        "206": *largeResult
        "304": {description: The client has it already.}
        "412": {description: If-Match names another result.}
        "416": {description: The range is outside the result.}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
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
          headers:
            X-Total-Count: {description: The letters on all pages., schema: {type: integer}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/DeadLetterPage'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/dead-letters/{id}:
    parameters: &deadLetterId
      - {name: id, in: path, required: true, description: "Its partition and offset, such as 0-17.", schema: {type: string}}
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
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/dead-letters/{id}/replay:
    parameters: *deadLetterId
    post:
      tags: [dead letters]
      operationId: replayDeadLetter
      summary: Send an input to its origin again, or an undeliverable record to its destination
      parameters:
        - {name: replays, in: query, description: "How many replays the caller knows of. If there are more, nothing is sent, and the answer is the same.", schema: {type: integer}}
      responses:
        "200":
          description: The record is on this topic. The letter stays in the list.
          content:
            application/json:
              schema: {type: object, required: [topic], properties: {topic: {type: string}}}
        "409": {$ref: '#/components/responses/Conflict'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "504": {$ref: '#/components/responses/InDoubt'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}

  /ncmp/v1/ch/{ref}:
    get:
      tags: [inventory]
      operationId: getHandle
      summary: Show a CM handle
      description: The reference may also be the distinguished name of an object inside the device.
      parameters:
        - $ref: '#/components/parameters/ref'
        - $ref: '#/components/parameters/outputPlugins'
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
      summary: Remove, create, update and upgrade CM handles, in that order
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Registration'}
            example:
              dmiPlugin: "grpc://127.0.0.1:9192"
              createdCmHandles: [{cmHandle: node-1, moduleSetTag: stub, publicCmHandleProperties: {site: Cork}}]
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
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
    get:
      tags: [inventory]
      operationId: getByDistinguishedName
      summary: Show the CM handle that holds a managed object
      parameters:
        - {name: distinguishedName, in: query, required: true, schema: {type: string, example: /SubNetwork=Lab/ManagedElement=device-1/Cell=2}}
        - $ref: '#/components/parameters/outputDmiProperties'
      responses:
        "200":
          description: The handle.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Handle'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v2/ch/{ref}:
    get:
      tags: [inventory]
      operationId: getLightHandle
      summary: Show a CM handle without its state and properties
      description: The reference may also be the distinguished name of an object inside the device.
      parameters:
        - $ref: '#/components/parameters/ref'
      responses:
        "200":
          description: The handle.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/LightHandle'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/ch/{ref}/properties:
    get:
      tags: [inventory]
      operationId: getProperties
      summary: Show a CM handle's public properties
      parameters:
        - $ref: '#/components/parameters/ref'
      responses:
        "200":
          description: The properties.
          content:
            application/json:
              schema: {type: object, required: [publicCmHandleProperties], properties: {publicCmHandleProperties: {$ref: '#/components/schemas/PublicProperties'}}}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/ch/{ref}/state:
    get:
      tags: [inventory]
      operationId: getState
      summary: Show a CM handle's state
      parameters:
        - $ref: '#/components/parameters/ref'
      responses:
        "200":
          description: The state.
          content:
            application/json:
              schema: {type: object, required: [state], properties: {state: {$ref: '#/components/schemas/State'}}}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/ch/{ref}/modules:
    get:
      tags: [inventory]
      operationId: getModules
      summary: List a CM handle's YANG modules
      parameters:
        - $ref: '#/components/parameters/ref'
      responses:
        "200":
          description: The modules. An unknown handle has none.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Module'}}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/ch/{ref}/modules/definitions:
    get:
      tags: [inventory]
      operationId: getModuleDefinitions
      summary: Show the text of a CM handle's YANG modules
      parameters:
        - $ref: '#/components/parameters/ref'
        - {name: module-name, in: query, schema: {type: string}}
        - {name: revision, in: query, description: Ignored without module-name., schema: {type: string}}
      responses:
        "200":
          description: The modules with their content. An unknown handle has none.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Module'}}
        "400": {$ref: '#/components/responses/Invalid'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/ch/{ref}/data-sync:
    put:
      tags: [inventory]
      operationId: setDataSync
      summary: Set the data-sync flag
      description: With config-manager, the device's operational data is then kept in the cache.
      parameters:
        - {name: ref, in: path, required: true, description: A CM handle id., schema: {type: string, example: device-1}}
        - {name: dataSyncEnabled, in: query, required: true, schema: {type: boolean, example: true}}
      responses:
        "200": {description: The flag is stored.}
        "500": {$ref: '#/components/responses/NotReady'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/ch/searches:
    post:
      tags: [inventory]
      operationId: searchHandles
      summary: Search for CM handles
      parameters:
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200": {$ref: '#/components/responses/Handles'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v2/ch/searches:
    post:
      tags: [inventory]
      operationId: searchLightHandles
      summary: Search for CM handles, without their state and properties
      parameters:
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200": {$ref: '#/components/responses/LightHandles'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/ch/id-searches:
    post:
      tags: [inventory]
      operationId: searchIds
      summary: Search for the ids of CM handles
      parameters:
        - $ref: '#/components/parameters/outputAlternateId'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200": {$ref: '#/components/responses/References'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmpInventory/v1/ch/cmHandles:
    get:
      tags: [inventory]
      operationId: listHandlesOfPlugin
      summary: List the ids of a plugin's CM handles
      parameters:
        - {name: dmi-plugin-identifier, in: query, required: true, description: "The URL of the common, data or model plugin.", schema: {type: string, example: "grpc://127.0.0.1:9192"}}
        - $ref: '#/components/parameters/outputAlternateId'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      responses:
        "200": {$ref: '#/components/responses/References'}
        "400": {$ref: '#/components/responses/Invalid'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmpInventory/v1/ch/searches:
    post:
      tags: [inventory]
      operationId: searchInventoryIds
      summary: Search for the ids of CM handles, with any condition
      parameters:
        - $ref: '#/components/parameters/outputAlternateId'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200": {$ref: '#/components/responses/References'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmpInventory/v1/ch/searchCmHandles:
    post:
      tags: [inventory]
      operationId: searchInventoryHandles
      summary: Search for CM handles, with any condition
      parameters:
        - $ref: '#/components/parameters/outputPlugins'
        - {name: count, in: query, description: Gives the matches on all pages in the header X-Total-Count., schema: {type: boolean}}
        - $ref: '#/components/parameters/outputDmiProperties'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200": {$ref: '#/components/responses/Handles'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmpInventory/v2/ch/searches:
    post:
      tags: [inventory]
      operationId: searchInventoryLightHandles
      summary: Search for CM handles, with any condition, without their state
      parameters:
        - $ref: '#/components/parameters/outputDmiProperties'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/cursor'
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200": {$ref: '#/components/responses/LightHandles'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmpInventory/v1/ch/module/refresh:
    post:
      tags: [inventory]
      operationId: refreshModules
      summary: Fetch the modules of the CM handles that match again
      description: The handles stay READY, and show the lock reason MODULE_REFRESH until it is done.
      requestBody: {$ref: '#/components/requestBodies/Search'}
      responses:
        "200":
          description: The refresh is queued.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Refreshed'}
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmpInventory/v1/ch/{ref}/alternate-id:
    put:
      tags: [inventory]
      operationId: setAlternateId
      summary: Change a CM handle's alternate id
      parameters:
        - $ref: '#/components/parameters/ref'
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [alternateId], properties: {alternateId: {type: string, description: Empty takes it away.}}}
            example: {alternateId: /SubNetwork=Lab/ManagedElement=device-1}
      responses:
        "200": {description: Changed.}
        "409": {$ref: '#/components/responses/Taken'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmpInventory/v1/summary:
    get:
      tags: [inventory]
      operationId: getSummary
      summary: Count the CM handles by state and by data plugin
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Summary'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmpInventory/v1/modules:
    get:
      tags: [inventory]
      operationId: listModuleNames
      summary: List the names of the modules that devices have
      parameters:
        - {name: text, in: query, description: "Only those with this in them, in either case.", schema: {type: string, example: rad}}
      responses:
        "200":
          description: The first 100, in order.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Texts'}
        "400": {$ref: '#/components/responses/Invalid'}
  /ncmp/v1/caller:
    get:
      tags: [health]
      operationId: getCaller
      summary: Who the caller is, and what it may do
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Caller'}
  /ncmpInventory/v1/plugins/move:
    post:
      tags: [inventory]
      operationId: movePlugin
      summary: Change a plugin's URL in its CM handles
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Move'}
            example: {from: "http://127.0.0.1:8092", to: "grpc://127.0.0.1:9192", cmHandles: [device-10]}
      responses:
        "200":
          description: How many handles changed.
          content:
            application/json:
              schema: {type: object, required: [moved], properties: {moved: {type: integer}}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}

  /ncmp/v1/ch/{ref}/data/ds/{datastore}/query:
    get:
      tags: [configurations]
      operationId: queryCache
      summary: Query a handle's cache, which is the datastore ncmp-datastore:operational
      parameters:
        - $ref: '#/components/parameters/ref'
        - {name: datastore, in: path, required: true, schema: {type: string, enum: ["ncmp-datastore:operational"]}}
        - {name: cps-path, in: query, required: true, schema: {type: string, example: "//books[@price<9]"}}
        - *descendants
      responses:
        "200":
          description: The nodes that match.
          headers: *cacheAge
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/DataNode'}}
        "500": {$ref: '#/components/responses/NotReady'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/ch/{ref}/configuration:
    parameters:
      - $ref: '#/components/parameters/ref'
    get:
      tags: [configurations]
      operationId: getCopy
      summary: A device's running configuration, as it was last read or at an earlier time
      parameters:
        - {name: at, in: query, description: "A version's number, or a time such as 2026-03-01T10:15:00Z.", schema: {type: string}}
      responses:
        "200":
          description: The version.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Copy'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    delete:
      tags: [configurations]
      operationId: releaseCopy
      summary: Undo a sync, so that the copy is kept current only if a selection or baseline chooses it
      responses:
        "204": {description: Released. Its history stays.}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/ch/{ref}/configuration/versions:
    get:
      tags: [configurations]
      operationId: listVersions
      summary: A device's versions, the latest first, with their causes
      parameters:
        - $ref: '#/components/parameters/ref'
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/VersionPage'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/ch/{ref}/configuration/diff:
    get:
      tags: [configurations]
      operationId: diffCopies
      summary: The leaves that differ between two versions, or two devices
      parameters:
        - $ref: '#/components/parameters/ref'
        - {name: from, in: query, description: "A version's number, or a time. By default the version before `to`, or beside `with` the latest.", schema: {type: string}}
        - {name: to, in: query, description: The same. By default the latest., schema: {type: string}}
        - {name: with, in: query, description: The device that `to` is a version of., schema: {type: string}}
      responses:
        "200":
          description: The difference.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Difference'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/changes:
    get:
      tags: [configurations]
      operationId: listConfigurationChanges
      summary: The changed leaves of all devices in a period, as lines of the type change
      parameters:
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
      responses:
        "200": &report
          description: One `ReportLine` on each line. The last is the summary; an answer without one has broken off.
          content:
            application/x-ndjson: {schema: {type: string}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/sync:
    post:
      tags: [configurations]
      operationId: syncCopies
      summary: Read devices now, and keep their copies current. Those that fail get a line of the type failure
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/DeviceChoice'}
            example: {targetIds: [device-1, device-2]}
      responses:
        "200": *report
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/query:
    post:
      tags: [configurations]
      operationId: queryCopies
      summary: Search the copies with a cps-path, for lines of the type match
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: '#/components/schemas/DeviceChoice'
                - type: object
                  required: [cpsPath]
                  properties:
                    cpsPath: {type: string, example: "//cell[@power-dbm>40]"}
                    leaves: {type: array, maxItems: 100, items: {type: string}, description: "Those to show. By default all, or in CSV none."}
                    datastore: {type: string, enum: ["ncmp-datastore:passthrough-running", "ncmp-datastore:operational"]}
            example: {cpsPath: "//cell[@power-dbm>40]", leaves: [id, power-dbm]}
      responses:
        "200":
          description: "Lines as for changes. With `Accept: text/csv`, the columns cmHandleId, readAt, stale, problem, xpath and the leaves."
          content:
            application/x-ndjson: {schema: {type: string}}
            text/csv: {schema: {type: string}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/audit:
    post:
      tags: [configurations]
      operationId: auditCopies
      summary: Hold the copies against rules, for lines of the type deviation
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: '#/components/schemas/DeviceChoice'
                - $ref: '#/components/schemas/AuditChecks'
            example: {rules: [{resource: "radio:node/cell", mustHave: {enabled: true}}]}
      responses:
        "200": *report
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/export:
    post:
      tags: [configurations]
      operationId: exportCopies
      summary: The whole configurations, as lines of the type copy
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: '#/components/schemas/DeviceChoice'
                - {type: object, properties: {at: {type: string, format: date-time}}}
            example: {targetIds: [device-1]}
      responses:
        "200": *report
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/selections:
    get:
      tags: [configurations]
      operationId: listSelections
      summary: List the selections
      responses:
        "200":
          description: All of them, by name.
          content:
            application/json:
              schema: {type: object, required: [selections], properties: {selections: {type: array, items: {$ref: '#/components/schemas/Selection'}}}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/selections/{name}:
    parameters:
      - $ref: '#/components/parameters/definitionName'
    get:
      tags: [configurations]
      operationId: getSelection
      summary: Show a selection
      responses:
        "200": &selection
          description: The selection.
          content: &selectionBody
            application/json:
              schema: {$ref: '#/components/schemas/Selection'}
              example: {targetQuery: {}}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    put:
      tags: [configurations]
      operationId: putSelection
      summary: Keep copies of the devices that a query chooses
      description: Only its owner and admins can replace or delete it.
      requestBody: {required: true, content: *selectionBody}
      responses:
        "200": *selection
        "201": *selection
        "409": {$ref: '#/components/responses/Conflict'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    delete:
      tags: [configurations]
      operationId: deleteSelection
      summary: Delete a selection
      responses:
        "204": {description: Deleted. Its devices' history stays.}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/baselines:
    get:
      tags: [configurations]
      operationId: listBaselines
      summary: List the baselines
      parameters:
        - $ref: '#/components/parameters/samples'
        - {name: deviatingDevice, in: query, description: Only those from which the CM handle with this id deviates., schema: {type: string}}
      responses:
        "200":
          description: All of them, by name.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Baselines'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/baselines/{name}:
    parameters:
      - $ref: '#/components/parameters/definitionName'
    get:
      tags: [configurations]
      operationId: getBaseline
      summary: Show a baseline
      parameters:
        - $ref: '#/components/parameters/samples'
      responses:
        "200": &baseline
          description: The baseline.
          content: &baselineBody
            application/json:
              schema: {$ref: '#/components/schemas/Baseline'}
              example: {targetQuery: {}, rules: [{resource: "radio:node/cell", mustHave: {enabled: true}}]}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    put:
      tags: [configurations]
      operationId: putBaseline
      summary: Store an audit, which is then kept current
      description: Only its owner and admins can replace or delete it.
      requestBody: {required: true, content: *baselineBody}
      responses:
        "200": *baseline
        "201": *baseline
        "409": {$ref: '#/components/responses/Conflict'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    delete:
      tags: [configurations]
      operationId: deleteBaseline
      summary: Delete a baseline
      responses:
        "204": {description: Deleted. Its devices' history stays.}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/configurations/baselines/{name}/report:
    get:
      tags: [configurations]
      operationId: reportBaseline
      summary: Audit the devices of a baseline
      parameters:
        - $ref: '#/components/parameters/definitionName'
      responses:
        "200": *report
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}

  /ncmp/v1/rollouts:
    post:
      tags: [roll-outs]
      operationId: createRollout
      summary: Start a roll-out
      parameters: &rolloutKey
        - $ref: '#/components/parameters/idempotencyKey'
      requestBody: &rolloutRequest
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: '#/components/schemas/DeviceChoice'
                - $ref: '#/components/schemas/RolloutRequest'
            example:
              targetIds: [device-3, device-5]
              operations: [{operation: patch, resourceIdentifier: "radio:node/cell=1", data: {cell: [{id: 1, power-dbm: 33}]}}]
      responses: &rolloutCreated
        "201":
          description: It is stored, now or by an earlier call with the same key.
          headers:
            Location: {required: true, schema: {type: string}}
          content: &rolloutStatus
            application/json:
              schema: {$ref: '#/components/schemas/Rollout'}
        "409": {$ref: '#/components/responses/Conflict'}
        "422": {$ref: '#/components/responses/KeyReused'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    get:
      tags: [roll-outs]
      operationId: listRollouts
      summary: List the client's roll-outs, or for an admin all, newest first
      parameters:
        - {name: state, in: query, schema: {$ref: '#/components/schemas/RolloutState'}}
        - $ref: '#/components/parameters/pageLimit'
        - $ref: '#/components/parameters/pageCursor'
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/RolloutPage'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/rollouts/plan:
    post:
      tags: [roll-outs]
      operationId: planRollout
      summary: Read every device, and store what would change. The role read is enough
      parameters: *rolloutKey
      requestBody: *rolloutRequest
      responses: *rolloutCreated
  /ncmp/v1/rollouts/{id}:
    parameters: &rolloutId
      - $ref: '#/components/parameters/requestId'
    get:
      tags: [roll-outs]
      operationId: getRollout
      summary: Show how far a roll-out has come, and in the member request what it was asked to do
      responses:
        "200": {description: The roll-out., content: *rolloutStatus}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
    delete:
      tags: [roll-outs]
      operationId: deleteRollout
      summary: Delete a plan, or a roll-out that has ended. It can then not be undone
      responses:
        "204": {description: Deleted.}
        "409": {$ref: '#/components/responses/Conflict'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/rollouts/{id}/groups:
    parameters: *rolloutId
    get:
      tags: [roll-outs]
      operationId: groupRolloutDevices
      summary: Show a roll-out, with its devices in the member groups by state, reason and difference
      responses:
        "200": {description: The roll-out., content: *rolloutStatus}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/rollouts/{id}/devices:
    parameters: *rolloutId
    get:
      tags: [roll-outs]
      operationId: listRolloutDevices
      summary: Each device with its own difference, as lines of the type device
      parameters:
        - {name: state, in: query, schema: {$ref: '#/components/schemas/RolloutDeviceState'}}
      responses:
        "200": *report
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/rollouts/{id}/start:
    parameters: &rolloutCommand
      - $ref: '#/components/parameters/requestId'
      - {name: revision, in: query, description: "The revision that the caller has seen. At any other, the command gets 409.", schema: {type: integer}}
    post:
      tags: [roll-outs]
      operationId: startRollout
      summary: Start a stored plan. Devices that have changed since are held back
      responses: &rolloutCommanded
        "200": {description: The command is stored., content: *rolloutStatus}
        "409": {$ref: '#/components/responses/Conflict'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "501": {$ref: '#/components/responses/NotImplemented'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/rollouts/{id}/pause:
    parameters: *rolloutCommand
    post:
      tags: [roll-outs]
      operationId: pauseRollout
      summary: Send no more writes
      responses: *rolloutCommanded
  /ncmp/v1/rollouts/{id}/resume:
    parameters: *rolloutCommand
    post:
      tags: [roll-outs]
      operationId: resumeRollout
      summary: Go on after a pause, and leave the devices that have failed
      responses: *rolloutCommanded
  /ncmp/v1/rollouts/{id}/approve:
    parameters: *rolloutCommand
    post:
      tags: [roll-outs]
      operationId: approveRollout
      summary: Let the next wave begin
      responses: *rolloutCommanded
  /ncmp/v1/rollouts/{id}/abort:
    parameters: *rolloutCommand
    post:
      tags: [roll-outs]
      operationId: abortRollout
      summary: End it where it is
      responses: *rolloutCommanded
  /ncmp/v1/rollouts/{id}/retry:
    parameters: *rolloutCommand
    post:
      tags: [roll-outs]
      operationId: retryRollout
      summary: Try the failed and held devices again, and go on
      responses: *rolloutCommanded
  /ncmp/v1/rollouts/{id}/undo:
    parameters: *rolloutCommand
    post:
      tags: [roll-outs]
      operationId: undoRollout
      summary: Put back what the devices held before
      parameters:
        - {name: force, in: query, description: Also restores the devices that somebody has changed since., schema: {type: boolean}}
      responses: *rolloutCommanded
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
              schema: {$ref: '#/components/schemas/PreviewPage'}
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
              schema: {$ref: '#/components/schemas/PreviewMetrics'}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /api/v1/time-skew:
    get:
      tags: [health]
      operationId: timeSkew
      summary: NCMP's clock, for producers of events to check theirs against
      responses:
        "200":
          description: The time, and how far ahead of it an event's time is still believed.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [currentTime, allowableSkewInMinutes]
                properties:
                  currentTime: {type: integer, format: int64, description: Milliseconds since 1970., example: 1704164645000}
                  allowableSkewInMinutes: {type: integer, example: 1}
  /services/spike/v1/echo-service/echo:
    get:
      tags: [health]
      operationId: spikeEcho
      summary: The liveness check of ONAP's Spike
      parameters:
        - {name: X-FromAppId, in: header, description: Goes to the log., schema: {type: string}}
        - {name: X-TransactionId, in: header, description: Goes to the log., schema: {type: string}}
      responses:
        "200":
          description: The gateway runs. Nothing else is checked.
          content:
            text/plain:
              schema: {type: string, enum: [Alive]}
  /ncmp/v1/subscriptions:
    post:
      tags: [subscriptions]
      operationId: createSubscription
      summary: Subscribe to changes
      description: |
        Answers once the subscription is stored, without waiting for plugins. Its outcomes go to
        `cm-avc-subscription-response`, and `Location` shows where it stands. It is safe to repeat.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SubscriptionRequest'}
            example:
              subscriptionId: cells
              predicates: [{targetFilter: [device-1], scopeFilter: {datastore: "ncmp-datastore:passthrough-running", xpathFilter: ["/radio:node/cell"]}}]
      responses:
        "200":
          description: The same request was stored before.
          content: &subscription
            application/json:
              schema: {$ref: '#/components/schemas/Subscription'}
        "201":
          description: Stored.
          headers:
            Location: {required: true, schema: {type: string}}
          content: *subscription
        "400": {$ref: '#/components/responses/Invalid'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409":
          description: Another subscription has this id.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Error'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "415": {$ref: '#/components/responses/NotJSON'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
    get:
      tags: [subscriptions]
      operationId: listSubscriptions
      summary: List subscriptions, without their targets
      parameters:
        - {name: cmHandle, in: query, description: Only those that watch the CM handle with this id., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page, in order of id.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/SubscriptionPage'}
        "400": {$ref: '#/components/responses/Invalid'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /ncmp/v1/subscriptions/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string, example: cells}}
    get:
      tags: [subscriptions]
      operationId: getSubscription
      summary: Show each plugin and target of a subscription
      responses:
        "200": {description: The subscription., content: *subscription}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "503": {$ref: '#/components/responses/Unavailable'}
    delete:
      tags: [subscriptions]
      operationId: deleteSubscription
      summary: End a subscription
      responses:
        "200": {description: "It is gone, and no plugin had anything to drop.", content: *subscription}
        "202": {description: It has ended. It shows as DELETING until its plugins have answered., content: *subscription}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/subscriptions/{id}/retry:
    parameters: &subscriptionId
      - {name: id, in: path, required: true, schema: {type: string, example: cells}}
    post:
      tags: [subscriptions]
      operationId: retrySubscription
      summary: Ask again for targets that are not accepted
      description: Rejected targets are looked up and asked for anew, and unreachable ones are asked for at once. A further outcome follows.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                targets: {type: array, nullable: true, description: The rejected targets that are meant. The default is all., items: {type: string}}
            example: {}
      responses:
        "200": {description: Stored., content: *subscription}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "408": {$ref: '#/components/responses/Stalled'}
        "409":
          description: The subscription is being deleted.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Error'}
        "413": {$ref: '#/components/responses/TooLarge'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
        "504": {$ref: '#/components/responses/InDoubt'}
  /ncmp/v1/subscriptions/{id}/changes:
    parameters: *subscriptionId
    get:
      tags: [subscriptions]
      operationId: streamSubscriptionChanges
      summary: Stream a subscription's changes
      description: |
        Server-sent events, from now or from after an event's id, which any gateway takes. Each event's
        `data` is a SubscriptionEvent, and its name is that object's `type`. An id alone comes first, and after each 5 s of silence.
      parameters:
        - {name: Last-Event-ID, in: header, schema: {type: string}}
        - {name: lastEventId, in: query, description: For a client that cannot set the header., schema: {type: string}}
      responses:
        "200":
          description: The stream. Unless its last event is `end`, connect again with the last id.
          content:
            text/event-stream:
              schema: {type: string}
        "400": {$ref: '#/components/responses/Invalid'}
        "404": {$ref: '#/components/responses/NotFound'}
        "429": {$ref: '#/components/responses/Overloaded'}
        "503": {$ref: '#/components/responses/Unavailable'}
  /actuator/info:
    get:
      tags: [health]
      operationId: info
      summary: Which build this is
      responses:
        "200":
          description: "The build, and its commit if known."
          content:
            application/json:
              schema: {type: object, properties: {build: {type: object}, git: {type: object}}}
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
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}

components:
  parameters:
    ref:
      name: ref
      in: path
      required: true
      description: A CM handle id or an alternate id. In a URL that you write yourself, a slash in it is %2F.
      schema: {type: string, example: device-1}
    datastore:
      name: datastore
      in: path
      required: true
      description: Only passthrough-running can be written.
      schema: {$ref: '#/components/schemas/Datastore'}
      example: "ncmp-datastore:passthrough-running"
    topic:
      name: topic
      in: query
      description: Makes the request async. The result goes to this Kafka topic, which must exist, such as cps-broadcast.
      schema: {type: string}
    timeout:
      name: timeout
      in: query
      description: The deadline of an async request, queueing included, such as 90s and up to 24h.
      schema: {type: string}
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
    comment:
      name: comment
      in: query
      description: Why the request was sent, in up to 1,024 bytes. Its status shows it.
      schema: {type: string}
    idempotencyKey:
      name: Idempotency-Key
      in: header
      description: Sending the same async request under the same key gives the same request id, and does not run it again.
      schema: {type: string}
    requestId: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
    pageLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    pageCursor: {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
    outputAlternateId:
      name: outputAlternateId
      in: query
      description: Gives alternate ids. One empty string stands for all handles that have none.
      schema: {type: boolean, default: false}
    outputDmiProperties:
      name: outputDmiProperties
      in: query
      description: Adds the private properties.
      schema: {type: boolean, default: false}
    outputPlugins: {name: outputPlugins, in: query, description: Adds dataPlugin and modelPlugin., schema: {type: boolean}}
    samples:
      name: samples
      in: query
      description: Adds so many of a baseline's latest counts.
      schema: {type: integer, minimum: 0, maximum: 1000}
    limit:
      name: limit
      in: query
      description: The most that one page holds. Without it, there is one page.
      schema: {type: integer, minimum: 1}
    cursor:
      name: cursor
      in: query
      description: Where the page starts, as the Link header of the last one gave it.
      schema: {type: string}
    definitionName: {name: name, in: path, required: true, schema: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$', example: radios}}
    PreviewNamespace: {name: namespace, in: path, required: true, schema: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', example: default}}
    PreviewID: {name: id, in: path, required: true, schema: {type: string, format: uuid}}

  requestBodies:
    Search:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Search'}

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
    Conditional: {description: "A call that changes something has If-Match, If-None-Match or If-Unmodified-Since. Nothing was done.", content: *error}
    Vetoed: {description: The policy executor has not allowed the write., content: *error}
    Relayed:
      description: The plugin's status, headers and body, as they are. NCMP's own refusals have a `ProvMnSError` or an `Error`.
      content: {"*/*": {schema: {$ref: '#/components/schemas/Bytes'}}}
    Imported:
      description: What has become of each thing that was sent, or with `/check` what would.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/ImportReport'}
    KeyReused: {description: The idempotency key belongs to another request., content: *error}
    Stalled: {description: The body did not arrive within NCMP_HTTP_CLIENT_TIMEOUT., content: *error}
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
    Handles:
      description: The handles, in the order of registration.
      headers:
        Link: {description: "With `limit`, the address of the next page, if there is one.", schema: {type: string}}
      content:
        application/json:
          schema: {type: array, items: {$ref: '#/components/schemas/Handle'}}
    LightHandles:
      description: The handles, in the order of registration.
      headers:
        Link: {description: "With `limit`, the address of the next page, if there is one.", schema: {type: string}}
      content:
        application/json:
          schema: {type: array, items: {$ref: '#/components/schemas/LightHandle'}}
    References:
      description: Ids or alternate ids, in the order of registration.
      headers:
        Link: {description: "With `limit`, the address of the next page, if there is one.", schema: {type: string}}
      content:
        application/json:
          schema: {type: array, items: {type: string}}
    Taken:
      description: Another handle goes by that name.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    Unauthenticated:
      description: The credentials are missing or wrong.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content: *error
    Forbidden: {description: "The client lacks a role, or names a topic, plugin URL or handle that is not its own. Or a page of another origin sent the request.", content: *error}

  schemas:
    Datastore:
      type: string
      description: The last is ONAP's cache, which only a synchronous read takes.
      enum: ["ncmp-datastore:passthrough-running", "ncmp-datastore:passthrough-operational", "ncmp-datastore:operational"]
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
        deletedAt: {type: string, format: date-time, description: When its results were deleted.}
        client: {type: string, description: "Who sent it. Absent without authentication, and for a request by message."}
        comment: {type: string}
        synchronous: {type: boolean, description: It is the record of a synchronous write.}
        operationCount: {type: integer}
        operations:
          type: array
          description: The first of them, as many as fit in 4 KiB.
          items:
            type: object
            additionalProperties: false
            required: [operation, datastore]
            properties:
              operationId: {type: string}
              operation: &operationKind {type: string, enum: [read, create, update, patch, delete]}
              datastore: {type: string}
              resourceIdentifier: {type: string}
              dataBytes: {type: integer, description: The size of a write's body.}
              dataSha256: {type: string, description: "Its digest, as it was sent to the plugin."}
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
        operationId: {type: string}
        reference: {type: string, description: As the client wrote it.}
        cmHandle: {type: string, description: Absent if the reference names nothing.}
        statusCode: {type: string, example: "0"}
        operation: *operationKind
        resourceIdentifier: {type: string}
        state: {type: string, enum: [pending, succeeded, failed]}
        undeliverable: {type: boolean}
        reason: {type: string, description: "Why it failed, in the device's or plugin's own words."}
        resultNumber: {type: integer, description: Its number in the stream of results.}
    Result:
      type: object
      required: [number, reference, statusCode, statusMessage]
      properties:
        operationId: {type: string}
        reference: {type: string, description: As the client wrote it.}
        cmHandle: {type: string, description: Absent if the reference names nothing.}
        statusCode: {type: string, example: "0"}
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
        replays:
          type: array
          description: Oldest first. Left out while the database is down.
          items: {type: object, required: [time], properties: {time: {type: string, format: date-time}, client: {type: string}}}
        valueBase64: {type: string, format: byte, description: "In place of value, where that is not UTF-8."}
    Patched:
      type: object
      description: With NCMP_PATCH_WRAPPER=onap-3.8, `headers` has `contentType` and `contentLength`, and `statusCode` is like `200 OK`.
      additionalProperties: false
      required: [headers, statusCode]
      properties:
        headers: {type: object}
        body: {description: The plugin's answer., nullable: true}
        statusCode: {type: string, example: OK}
        statusCodeValue: {type: integer, example: 200}

    JSONPatch:
      type: array
      items:
        type: object
        required: [op]
        properties:
          op: {type: string, enum: [add, replace, remove, copy, move, test]}
          path: {type: string}
          from: {type: string}
          value: {nullable: true}
    ProvMnSError:
      type: object
      required: [type, status, title]
      properties:
        type: {type: string, enum: [VALIDATION_ERROR, IE_NOT_FOUND, SERVER_LIMITATION, APPLICATION_LAYER_ERROR]}
        status: {type: string, example: "404"}
        title: {type: string}
        badOp: {type: string, description: "The item of a patch that is refused, such as /0."}
    SubJob:
      type: object
      additionalProperties: false
      required: [dmiServiceName, dataProducerId]
      properties:
        subJobId: {type: string, description: "The plugin's id for it, unless it has failed."}
        dmiServiceName: {type: string}
        dataProducerId: {type: string}
        operations: {type: integer, description: How many a failed sub-job has.}
        statusCode: {type: string, enum: ["102", "122", "123"], description: "Not sent, perhaps taken, or refused."}
        errorDetails: {type: string}
    Texts: {type: array, items: {type: string}}
    ImportedModule:
      type: object
      required: [name, revision]
      properties:
        name: {type: string}
        revision: {type: string}
        yangSource: {type: string}
    ImportedHandle:
      type: object
      required: [cmHandle, cmHandleState]
      properties:
        cmHandle: {type: string}
        alternateId: {type: string}
        moduleSetTag: {type: string}
        dataProducerIdentifier: {type: string}
        dmiPlugin: {type: string}
        dmiDataPlugin: {type: string}
        dmiModelPlugin: {type: string}
        dmiDatajobsReadPlugin: {type: string}
        dmiDatajobsWritePlugin: {type: string}
        publicCmHandleProperties: {$ref: '#/components/schemas/Properties'}
        cmHandleProperties: {$ref: '#/components/schemas/Properties'}
        cmHandleState: {type: string, enum: [ADVISED, READY, LOCKED]}
        lastUpdateTime: {type: string, format: date-time}
        lockReason: {type: string}
        lockDetails: {type: string}
        upgradeToModuleSetTag: {type: string, description: Set during an upgrade.}
        dataSyncEnabled: {type: boolean}
        trustLevel: {type: string, enum: [COMPLETE, NONE]}
        moduleSet: {type: integer, description: "An index into `moduleSets`, for a handle that has been READY. An export leaves it out."}
    ImportReport:
      type: object
      required: [entries]
      properties:
        entries:
          type: array
          items:
            type: object
            required: [id, outcome]
            properties:
              id: {type: string}
              outcome: {type: string, enum: [created, updated, unchanged, removed, kept, refused]}
              reason: {type: string}

    Properties:
      type: object
      additionalProperties: {type: string}
    Handle:
      type: object
      additionalProperties: false
      required: [cmHandle, publicCmHandleProperties, state, trustLevel, moduleSetTag, alternateId, dataProducerIdentifier]
      properties:
        cmHandle: {type: string}
        publicCmHandleProperties: {$ref: '#/components/schemas/PublicProperties'}
        cmHandleProperties: {$ref: '#/components/schemas/Properties'}
        state: {$ref: '#/components/schemas/State'}
        trustLevel: {$ref: '#/components/schemas/TrustLevel'}
        moduleSetTag: {type: string}
        alternateId: {type: string}
        dataProducerIdentifier: {type: string}
        dataPlugin: {type: string}
        modelPlugin: {type: string}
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
            operational:
              type: object
              properties:
                syncState: {type: string, enum: [NONE_REQUESTED, UNSYNCHRONIZED, SYNCHRONIZED]}
                lastSyncTime: {type: string, description: When it became SYNCHRONIZED.}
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
        upgradedCmHandles:
          type: object
          required: [cmHandles]
          properties:
            cmHandles: {type: array, items: {type: string}}
            moduleSetTag: {type: string, description: "The tag to come. Without it, each handle is asked for its modules."}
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
        ietf-restconf:errors:
          type: object
          description: The device's errors as in RFC 8040, where the plugin gave them so.
          example: {error: [{error-type: application, error-tag: data-exists, error-path: "/radio:node/cell[id='1']"}]}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [UP, DOWN]}
        components: {type: object, description: The checks that are failing.}
    PublicProperties: {type: array, minItems: 1, maxItems: 1, items: {$ref: '#/components/schemas/Properties'}}
    LightHandle:
      type: object
      additionalProperties: false
      required: [cmHandle, trustLevel, moduleSetTag, alternateId, dataProducerIdentifier]
      properties:
        cmHandle: {type: string}
        trustLevel: {$ref: '#/components/schemas/TrustLevel'}
        moduleSetTag: {type: string}
        alternateId: {type: string}
        dataProducerIdentifier: {type: string}
        dmiProperties: {type: string, description: "The private properties, as JSON inside a string."}
    Module:
      type: object
      additionalProperties: false
      required: [moduleName, revision]
      properties:
        moduleName: {type: string}
        revision: {type: string}
        content: {type: string, description: The YANG text.}
    Search:
      type: object
      description: Selects the handles that meet every condition, and all of them if there is none.
      properties:
        cmHandleQueryParameters:
          type: array
          items:
            type: object
            required: [conditionName, conditionParameters]
            properties:
              conditionName:
                type: string
                description: The last two are for /ncmpInventory only.
                enum: [hasAllModules, hasAllProperties, cmHandleWithTrustLevel, cmHandleWithCpsPath, cmHandleWithText, hasAllAdditionalProperties, cmHandleWithDmiPlugin]
              conditionParameters:
                type: array
                minItems: 1
                description: "Each has one member: moduleName, a property's name, trustLevel, cpsPath, text or dmiPluginName."
                items: {type: object, minProperties: 1, maxProperties: 1, additionalProperties: {type: string}}
      example:
        cmHandleQueryParameters:
          - {conditionName: hasAllModules, conditionParameters: [{moduleName: radio}]}
          - {conditionName: cmHandleWithCpsPath, conditionParameters: [{cpsPath: "//state[@cm-handle-state='READY']"}]}
    Refreshed:
      type: object
      additionalProperties: false
      required: [cmHandlesByModuleSetTag]
      properties:
        cmHandlesByModuleSetTag:
          type: array
          items:
            type: object
            required: [moduleSetTag, cmHandles]
            properties:
              moduleSetTag: {type: string}
              cmHandles: {type: array, description: "Alternate ids, or else ids.", items: {type: string}}
    Move:
      type: object
      additionalProperties: false
      required: [from, to]
      properties:
        from: {type: string, description: The URL as it was registered., example: "http://plugin:8092"}
        to: {type: string, example: "grpc://plugin:9192"}
        cmHandles: {type: array, description: "The ids or alternate ids of those that move. Without it, all do.", items: {type: string}}
    PreviewRequest:
      type: object
      required: [preview]
      properties:
        artifact: {description: "Only echoed. The console shows its member `plan`, where `ncmpctl` puts a dry run's groups."}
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
        summary: {type: string, description: "Its first operation and its comment, or its subscription."}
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
    SubscriptionRequest:
      type: object
      description: |
        Has `subscriptionId` and either `predicates` or `dataNodeSelector`. The value of a Kafka
        request, with `data` or `event`, can stand in their place.
      properties:
        subscriptionId: {type: string, maxLength: 255, example: cells}
        predicates: {type: array, items: {$ref: '#/components/schemas/SubscriptionPredicate'}}
        dataNodeSelector: {type: string, description: "A data job's selectors, parted by line breaks or OR."}
        dataSelector:
          type: object
          properties:
            notificationTypes: {type: array, items: {type: string}}
            notificationFilter: {type: string}
        topic: {type: string, description: Gets this subscription's changes. It must exist.}
        responseMode: {type: string, enum: [one-step, two-step]}
        targetQuery: {$ref: '#/components/schemas/Search'}
        idleTimeout: {type: string, description: "Deletes the subscription once nobody has read its changes over HTTP for so long. At least 10s.", example: 30s}
    SubscriptionEvent:
      type: object
      additionalProperties: false
      required: [type, time]
      properties:
        type:
          type: string
          description: A gap says that Kafka no longer has the changes after the id that was given. An end says that the subscription was deleted.
          enum: [change, watch-lost, watch-restored, gap, end]
        cmHandleId: {type: string}
        time: {type: string, format: date-time}
        operation: {type: string, description: "As the plugin has it, such as create, update, patch or delete."}
        path: {type: string}
        value: {description: The new value., nullable: true}
        truncated: {type: boolean, description: "The value was too large, and is left out."}
        user: {type: string}
        reason: {type: string}
        eventId: {type: string, description: "The ce_id. The edits of one change share it, and a repeat has it again."}
    SubscriptionPredicate:
      type: object
      description: Either every predicate has `targetFilter`, or every one has `targetQuery`, its own or the request's.
      required: [scopeFilter]
      properties:
        targetQuery: {$ref: '#/components/schemas/Search'}
        targetFilter: {type: array, description: CM handle ids or alternate ids., items: {type: string}, example: [device-1]}
        scopeFilter:
          type: object
          required: [xpathFilter]
          properties:
            datastore: {$ref: '#/components/schemas/Datastore'}
            xpathFilter: {type: array, items: {type: string}, example: ["/radio:node/cell"]}
    SubscribedState:
      type: string
      description: While a subscription is being deleted, this tells of the delete.
      enum: [PENDING, ACCEPTED, REJECTED]
    Subscription:
      type: object
      additionalProperties: false
      required: [subscriptionId, form, state, createdAt, counts, plugins]
      properties:
        subscriptionId: {type: string}
        form: {type: string, enum: [merging, data-job]}
        topic: {type: string}
        state: {type: string, enum: [PENDING, ACCEPTED, PARTLY_ACCEPTED, REJECTED, DELETING, DELETED]}
        createdAt: {type: string, format: date-time}
        counts:
          type: object
          additionalProperties: false
          required: [accepted, rejected, pending]
          properties:
            accepted: {type: integer}
            rejected: {type: integer}
            pending: {type: integer}
            unreachable: {type: integer, description: Pending targets whose plugin has said that it cannot reach them.}
            lost: {type: integer, description: Devices whose watch is lost.}
            flagged: {type: integer, description: Targets with warnings. Not in lists.}
        idleTimeout: {type: string}
        warnings: {type: array, description: "Up to ten: why a query is not followed, and those of the targets.", items: {type: string}}
        plugins:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [plugin, asked, state]
            properties:
              plugin: {type: string}
              asked: {type: boolean, description: False where the plugin held everything already.}
              state: {$ref: '#/components/schemas/SubscribedState'}
              reason: {type: string, description: That of its first target that has one.}
              repliedAt: {type: string, format: date-time}
        targets:
          type: array
          items: {$ref: '#/components/schemas/SubscriptionTarget'}
        predicates: {type: array, items: {$ref: '#/components/schemas/SubscriptionPredicate'}}
    SubscriptionTarget:
      type: object
      additionalProperties: false
      required: [target, state]
      properties:
        target: {type: string, description: As the client wrote it.}
        cmHandleId: {type: string}
        plugin: {type: string}
        state: {$ref: '#/components/schemas/SubscribedState'}
        reason: {type: string, description: "Why it is rejected, or why its plugin cannot reach it."}
        repliedAt: {type: string, format: date-time}
        watchLost:
          type: object
          description: Present while its changes may be missed.
          required: [reason, since]
          properties:
            reason: {type: string}
            since: {type: string, format: date-time}
        warnings: {type: array, description: Why some of its paths will not match as expected., items: {type: string}}

    DataNode:
      type: object
      required: [anchorName, dataspace, xpath, leaves, childDataNodes]
      properties:
        anchorName: {type: string, description: The handle's id.}
        dataspace: {type: string, enum: [NFP-Operational]}
        xpath: {type: string}
        leaves: {type: object}
        childDataNodes: {type: array, items: {type: object}, description: Nodes of this form.}
    DeviceChoice:
      type: object
      description: One of the two. With neither, the devices that have a copy.
      properties:
        targetIds: {type: array, items: {type: string}, description: Ids or alternate ids.}
        targetQuery: {type: object, description: "The body of a search; {} is every device."}
    CopyAge:
      type: object
      required: [cmHandleId, stale]
      properties:
        cmHandleId: {type: string}
        version: {type: integer}
        readAt: {type: string, format: date-time, description: When the last read that found this version began.}
        stale: {type: boolean, description: A change is known to have come since.}
        failure: {type: string, description: Why the last read failed.}
        failedAt: {type: string, format: date-time}
        retiredAt: {type: string, format: date-time, description: When the copy stopped being kept current.}
    Version:
      allOf:
        - $ref: '#/components/schemas/CopyAge'
        - {type: object, required: [version, readAt, time], properties: {time: {type: string, format: date-time, description: When it was first read.}}}
    Cause:
      type: object
      required: [source]
      properties:
        source: {type: string, enum: [NCMP, outside NCMP]}
        time: {type: string, format: date-time}
        requestId: {type: string}
        client: {type: string}
        comment: {type: string}
        operation: {type: string}
        resource: {type: string}
        outcomeUnknown: {type: boolean}
        user: {type: string, description: "The device's, if its plugin reported one."}
    ChangedLeaf:
      type: object
      required: [path]
      properties:
        path: {type: string, example: "/radio:node/cell=1/power-dbm"}
        old: {nullable: true, description: Left out where the leaf was absent.}
        new: {nullable: true, description: Left out where it is absent.}
        order: {type: boolean, description: "The list was reordered, and old and new list its entries' keys."}
        unmodelled: {type: boolean, description: "No module describes it, so it was compared as JSON."}
        cause: {$ref: '#/components/schemas/Cause'}
    AuditChecks:
      type: object
      required: [rules]
      properties:
        rules:
          type: array
          items:
            type: object
            required: [resource]
            description: It has exactly one of the other four. A string may hold a public property, as in {{site}}.
            properties:
              resource: {type: string, example: "radio:node/cell=1"}
              mustHave: {description: "Data as for a write, whose leaves the resource must have."}
              mustBe: {description: "The same, and it must have no others."}
              mustNotHave: {description: Data of whose leaves it must have none.}
              mustNotExist: {type: boolean}
        ignore: {type: array, nullable: true, items: {type: string}, description: "Names of nodes, and paths, whose deviations do not count."}
    Selection:
      type: object
      required: [targetQuery]
      properties:
        name: {type: string, readOnly: true}
        targetQuery: {type: object, description: "The body of a search; {} is every device."}
        owner: {type: string, readOnly: true}
        updated: {type: string, format: date-time, readOnly: true}
    Baseline:
      allOf:
        - $ref: '#/components/schemas/Selection'
        - $ref: '#/components/schemas/AuditChecks'
        - type: object
          properties:
            counts:
              type: array
              readOnly: true
              description: Its devices by verdict, newest first. There is a sample for each minute in which they changed.
              items: {$ref: '#/components/schemas/BaselineCounts'}
    RolloutState: {type: string, enum: [planning, planned, running, stopping, paused, undoing, completed, aborted, undone]}
    RolloutDeviceState:
      type: string
      enum: [pending, wouldChange, unchanged, held, writing, changed, failed, partial, undoPending, restoring, restored, conflict, undoFailed]
    RolloutRequest:
      type: object
      description: It has one of operations, restore and mend. An unknown member is refused.
      properties:
        operations:
          type: array
          maxItems: 100
          description: Writes as in a batch, which succeed or fail together on each device. Each may have targets of its own.
          items:
            allOf:
              - $ref: '#/components/schemas/DeviceChoice'
              - type: object
                required: [operation, resourceIdentifier]
                properties:
                  operation: {type: string, enum: [create, update, patch, delete]}
                  resourceIdentifier: {type: string, example: "radio:node/cell=1"}
                  dataType: {type: string}
                  data: {example: {cell: [{id: 1, power-dbm: 33}]}}
        restore: {type: object, description: A version in each device's history., properties: {version: {type: integer, minimum: 1}, at: {type: string, format: date-time}}}
        mend:
          type: object
          description: A baseline's name, or an audit's rules.
          properties: {baseline: {type: string}, rules: {type: array, items: {type: object}}, ignore: {type: array, items: {type: string}}}
        placeholders: {type: boolean, description: "Fills each {{name}} in the operations from values, or else from the device's public properties."}
        values: {type: object, description: "By device, and then by name.", additionalProperties: {type: object}}
        waves: {type: array, items: {}, description: "Counts, and percentages that include the earlier waves. With wavesBy, the values that go first.", default: [1, "10%", "100%"]}
        wavesBy: {type: string, description: A public property. Each of its values is one wave.}
        soak: {type: string, example: 5m}
        checks:
          type: array
          maxItems: 20
          description: Each has one cps-path, which is run on a changed device's operational data.
          items: {type: object, properties: {mustMatch: {type: string}, mustNotMatch: {type: string}, resource: {type: string, description: What to read for it.}}}
        maxFailures: {type: integer, minimum: 0, default: 1, description: It stops once this many devices have failed.}
        onFailure: {type: string, enum: [pause, rollback], default: pause}
        approval: {type: string, enum: [none, first, each], default: none}
        confirmed: {type: integer, minimum: 0, description: "The timeout of confirmed commits, in seconds."}
        startAt: {type: string, format: date-time}
        window: {type: string, example: Mon-Fri 22:00-04:00 Europe/Dublin}
        devicesPerMinute: {type: integer, minimum: 0}
        comment: {type: string, maxLength: 900}
    Rollout:
      type: object
      required: [rolloutId, state, wave, waves, counts, summary, createdAt, updatedAt]
      properties:
        rolloutId: {type: string, format: uuid}
        state: {$ref: '#/components/schemas/RolloutState'}
        phase: {type: string, enum: [waiting, writing, soaking, checking, checked, awaitingApproval, undoing]}
        until: {type: string, format: date-time, description: When a wait ends.}
        reason: {type: string, description: Why it has stopped or is being undone.}
        revision: {type: integer, description: Grows with each command and each stop.}
        wave: {type: integer}
        waves: {type: integer}
        counts: {type: object, description: "The devices in each state, and their total.", additionalProperties: {type: integer}}
        summary: {type: string}
        comment: {type: string}
        owner: {type: string}
        actor: {type: string, description: The client in whose name it writes.}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
        request: {$ref: '#/components/schemas/RolloutRequest'}
        byWave: {type: array, description: "With groups: each wave's devices by state.", items: {type: object, additionalProperties: {type: integer}}}
        groups:
          type: array
          items:
            type: object
            required: [state, count, devices]
            properties:
              state: {$ref: '#/components/schemas/RolloutDeviceState'}
              count: {type: integer}
              devices: {type: array, items: {type: string}, description: The first five.}
              reason: {type: string}
              changes:
                type: array
                items:
                  type: object
                  description: A leaf, with up to 20 of the values that it has on the group's devices. null stands for absent.
                  required: [path, old, new]
                  properties: {path: {type: string}, old: {type: array, items: {nullable: true}}, new: {type: array, items: {nullable: true}}}
              moreChanges: {type: integer}
    ReportLine:
      oneOf:
        - $ref: '#/components/schemas/MatchLine'
        - $ref: '#/components/schemas/DeviationLine'
        - $ref: '#/components/schemas/CopyLine'
        - $ref: '#/components/schemas/ProblemLine'
        - $ref: '#/components/schemas/ChangeLine'
        - $ref: '#/components/schemas/DeviceLine'
        - $ref: '#/components/schemas/WarningLine'
        - $ref: '#/components/schemas/ProgressLine'
        - $ref: '#/components/schemas/SummaryLine'
    MatchLine:
      allOf:
        - $ref: '#/components/schemas/CopyAge'
        - {type: object, required: [type, xpath, leaves], properties: {type: {type: string, enum: [match]}, xpath: {type: string}, leaves: {type: object}}}
    DeviationLine:
      allOf:
        - $ref: '#/components/schemas/CopyAge'
        - type: object
          required: [type, path, rule]
          properties:
            type: {type: string, enum: [deviation]}
            path: {type: string}
            rule: {type: string, enum: [mustHave, mustBe, mustNotHave, mustNotExist]}
            expected: {nullable: true, description: Left out where the leaf should be absent.}
            actual: {nullable: true, description: Left out where it is absent.}
    CopyLine:
      allOf:
        - $ref: '#/components/schemas/CopyAge'
        - {type: object, required: [type, data], properties: {type: {type: string, enum: [copy]}, data: {type: object}}}
    ProblemLine:
      allOf:
        - $ref: '#/components/schemas/CopyAge'
        - {type: object, required: [type, reason], properties: {type: {type: string, enum: [unchecked, failure]}, reason: {type: string}}}
    ChangeLine:
      allOf:
        - $ref: '#/components/schemas/ChangedLeaf'
        - type: object
          required: [type, cmHandleId, version, time]
          properties: {type: {type: string, enum: [change]}, cmHandleId: {type: string}, version: {type: integer}, time: {type: string, format: date-time}}
    DeviceLine:
      type: object
      required: [type, cmHandleId, wave, state]
      properties:
        type: {type: string, enum: [device]}
        cmHandleId: {type: string}
        wave: {type: integer}
        state: {$ref: '#/components/schemas/RolloutDeviceState'}
        reason: {type: string}
        changes: {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/ChangedLeaf'}}
        moreChanges: {type: integer}
    WarningLine: {type: object, required: [type, reason], properties: {type: {type: string, enum: [warning]}, reason: {type: string}}}
    ProgressLine:
      type: object
      required: [type, done, failed, total]
      properties: {type: {type: string, enum: [progress]}, done: {type: integer}, failed: {type: integer}, total: {type: integer}}
    SummaryLine:
      type: object
      required: [type]
      description: It has the counts that fit its report.
      properties:
        type: {type: string, enum: [summary]}
        oldestReadAt: {type: string, format: date-time}
        devices: {type: integer}
        unchecked: {type: integer}
        stale: {type: integer}
        matches: {type: integer}
        compliant: {type: integer}
        deviating: {type: integer}
        deviations: {type: integer}
        copied: {type: integer}
        changed: {type: integer}
        failed: {type: integer}
        changes: {type: integer}
        versions: {type: integer}

    RequestPage:
      type: object
      additionalProperties: false
      required: [requests]
      properties:
        requests: {type: array, items: {$ref: '#/components/schemas/RequestStatus'}}
        next: {$ref: '#/components/schemas/NextPage'}
    TargetPage:
      type: object
      additionalProperties: false
      required: [targets]
      properties:
        targets: {type: array, items: {$ref: '#/components/schemas/Target'}}
        next: {$ref: '#/components/schemas/NextPage'}
    Failures:
      type: object
      additionalProperties: false
      required: [failures]
      properties:
        failures:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [statusCode, statusMessage, count, references]
            properties:
              statusCode: {type: string}
              statusMessage: {type: string, description: What the code means. A plugin's own words are in the results.}
              count: {type: integer}
              reason: {type: string}
              references: {type: array, description: The first five., items: {type: string}}
    DeadLetterPage:
      type: object
      additionalProperties: false
      required: [deadLetters]
      properties:
        deadLetters: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}}
        next: {$ref: '#/components/schemas/NextPage'}
    Summary:
      type: object
      additionalProperties: false
      required: [cmHandles, states, plugins]
      properties:
        cmHandles: {type: integer}
        states: {type: object, required: [ADVISED, READY, LOCKED], additionalProperties: {type: integer}}
        plugins:
          type: array
          items: {$ref: '#/components/schemas/PluginSummary'}
        modelPlugins: {type: array, description: Those that serve only modules., items: {$ref: '#/components/schemas/PluginSummary'}}
    PluginSummary:
      type: object
      additionalProperties: false
      required: [plugin, cmHandles, healthy]
      properties:
        plugin: {type: string}
        cmHandles: {type: integer}
        healthy: {type: boolean, description: False if it failed its last health poll.}
        unproven: {type: boolean, description: "None of its handles has become READY, so it may never have been reached."}
    Copy:
      allOf:
        - $ref: '#/components/schemas/Version'
        - {type: object, required: [data], properties: {data: {type: object}}}
    VersionPage:
      allOf:
        - $ref: '#/components/schemas/CopyAge'
        - type: object
          required: [versions]
          properties:
            next: {type: string}
            versions:
              type: array
              items:
                type: object
                required: [version, time, readAt, bytes]
                properties:
                  version: {type: integer}
                  time: {type: string, format: date-time}
                  readAt: {type: string, format: date-time}
                  bytes: {type: integer}
                  changes: {type: integer, description: "The leaves that differ from the version before, if that is held."}
                  causes: {type: array, maxItems: 20, items: {$ref: '#/components/schemas/Cause'}}
    Difference:
      type: object
      required: [from, to, changes]
      properties:
        from: {$ref: '#/components/schemas/Version'}
        to: {$ref: '#/components/schemas/Version'}
        changes: {type: array, items: {$ref: '#/components/schemas/ChangedLeaf'}}
    PreviewPage:
      type: object
      additionalProperties: false
      required: [previews]
      properties:
        previews: {type: array, items: {$ref: '#/components/schemas/PreviewStatus'}}
        next: {type: string}
    PreviewMetrics:
      type: object
      additionalProperties: false
      required: [stages, plugins]
      properties:
        stages: {type: array, items: {$ref: '#/components/schemas/PreviewMeasures'}}
        plugins: {type: array, items: {$ref: '#/components/schemas/PreviewMeasures'}}
    SubscriptionPage:
      type: object
      additionalProperties: false
      required: [subscriptions]
      properties:
        subscriptions: {type: array, items: {$ref: '#/components/schemas/Subscription'}}
        next: {type: string, description: Missing on the last page.}
    RolloutPage:
      type: object
      required: [rollouts]
      properties:
        rollouts: {type: array, items: {$ref: '#/components/schemas/Rollout'}}
        next: {$ref: '#/components/schemas/NextPage'}
    Baselines:
      type: object
      required: [baselines]
      properties:
        baselines: {type: array, items: {$ref: '#/components/schemas/Baseline'}}
    BaselineCounts:
      type: object
      additionalProperties: false
      required: [time, compliant, deviating, unchecked]
      properties:
        time: {type: string, format: date-time}
        compliant: {type: integer}
        deviating: {type: integer}
        unchecked: {type: integer}
    Caller:
      type: object
      additionalProperties: false
      required: [roles, configManager]
      properties:
        client: {type: string, description: Absent without authentication.}
        roles: {type: array, items: {type: string}, description: "Of read, write, plugin and admin."}
        configManager: {type: boolean, description: Whether this NCMP has copies and roll-outs.}
    DeviceData: {description: "Whatever the device's modules describe.", nullable: true}
    Bytes: {type: string, format: binary}
  securitySchemes:
    basic:
      type: http
      scheme: basic
      description: With NCMP_AUTH=basic. Any route may then answer 401, 403, or 429 past the client's rate.
    bearer:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: With NCMP_AUTH=oidc. Any route may then answer 401, 403, 429 past the client's rate, or 503 until the issuer has been reached.
