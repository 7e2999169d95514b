asyncapi: 3.0.0
info:
  title: NCMP on Kafka
  version: "1"
  description: |
    Every topic of NCMP, under its default name. `send` and `receive` are NCMP's view.

    CloudEvents are shown in binary mode, with their attributes as `ce_` headers. Any record can come
    again after a fault, with the same id. Ignore members and headers that you do not know: later
    releases may add some. NCMP also reads the older spellings of ONAP's plugins, which are not listed here.
defaultContentType: application/json

channels:
  clientTopic:
    address: null
    description: Any topic that a client names, for the results of a request or the changes of a subscription.
    messages:
      singleResult: {$ref: '#/components/messages/singleResult'}
      batchResults: {$ref: '#/components/messages/batchResults'}
      completion: {$ref: '#/components/messages/completion'}
      refusal: {$ref: '#/components/messages/refusal'}
      change: {$ref: '#/components/messages/change'}
  results:
    address: ncmp-async-m2m
    description: Plugins answer StartRead and StartBatch here. NCMP adds the results that it fetches or decides itself.
    messages:
      pluginResult: {$ref: '#/components/messages/pluginResult'}
      batchResults: {$ref: '#/components/messages/batchResults'}
      mark: {$ref: '#/components/messages/mark'}
  requests:
    address: ncmp-async-requests
    messages:
      request: {$ref: '#/components/messages/request'}
  subscriptions:
    address: cm-avc-subscription
    messages:
      mergingRequest: {$ref: '#/components/messages/mergingRequest'}
      dataJobRequest: {$ref: '#/components/messages/dataJobRequest'}
  subscriptionOutcomes:
    address: cm-avc-subscription-response
    messages:
      outcome: {$ref: '#/components/messages/outcome'}
  pluginSubscriptions:
    address: ncmp-dmi-cm-avc-subscription
    description: Each plugin reads it in a consumer group of its own. NCMP_PLUGIN_TOPICS can give a plugin another topic in its place.
    messages:
      pluginSubscription: {$ref: '#/components/messages/pluginSubscription'}
  pluginReplies:
    address: dmi-ncmp-cm-avc-subscription
    messages:
      pluginReply: {$ref: '#/components/messages/pluginReply'}
  changesIn:
    address: dmi-cm-events
    messages:
      change: {$ref: '#/components/messages/change'}
  changesOut:
    address: cm-events
    messages:
      change: {$ref: '#/components/messages/change'}
  graphIn:
    address: champ-raw-events
    messages:
      rawGraphEvent: {$ref: '#/components/messages/rawGraphEvent'}
  graphOut:
    address: spike-events
    messages:
      graphEvent: {$ref: '#/components/messages/graphEvent'}
  heartbeats:
    address: dmi-device-heartbeat
    messages:
      heartbeat: {$ref: '#/components/messages/heartbeat'}
  lifecycle:
    address: ncmp-events
    messages:
      lifecycleV1: {$ref: '#/components/messages/lifecycleV1'}
      lifecycleV2: {$ref: '#/components/messages/lifecycleV2'}
  trust:
    address: ncmp-inventory-events
    messages:
      trustChange: {$ref: '#/components/messages/trustChange'}
  configEvents:
    address: ncmp-config-events
    description: Written by config-manager.
    messages:
      baselineVerdict: {$ref: '#/components/messages/baselineVerdict'}
      rolloutProgress: {$ref: '#/components/messages/rolloutProgress'}
  deadLetters:
    address: ncmp-dead-letters
    messages:
      deadLetter: {$ref: '#/components/messages/deadLetter'}

operations:
  answerClients: {action: send, channel: {$ref: '#/channels/clientTopic'}}
  takeResults: {action: receive, channel: {$ref: '#/channels/results'}}
  addOwnResults: {action: send, channel: {$ref: '#/channels/results'}}
  takeRequests: {action: receive, channel: {$ref: '#/channels/requests'}}
  takeSubscriptions: {action: receive, channel: {$ref: '#/channels/subscriptions'}, reply: {channel: {$ref: '#/channels/subscriptionOutcomes'}}}
  askPlugins: {action: send, channel: {$ref: '#/channels/pluginSubscriptions'}, reply: {channel: {$ref: '#/channels/pluginReplies'}}}
  takeChanges: {action: receive, channel: {$ref: '#/channels/changesIn'}}
  forwardChanges: {action: send, channel: {$ref: '#/channels/changesOut'}}
  takeGraphEvents: {action: receive, channel: {$ref: '#/channels/graphIn'}}
  forwardGraphEvents: {action: send, channel: {$ref: '#/channels/graphOut'}}
  takeHeartbeats: {action: receive, channel: {$ref: '#/channels/heartbeats'}}
  announceLifecycle: {action: send, channel: {$ref: '#/channels/lifecycle'}}
  announceTrust: {action: send, channel: {$ref: '#/channels/trust'}}
  announceConfigEvents: {action: send, channel: {$ref: '#/channels/configEvents'}}
  setAside: {action: send, channel: {$ref: '#/channels/deadLetters'}}

components:
  schemas:
    CloudEventHeaders:
      type: object
      required: [ce_specversion, ce_id, ce_source, ce_type]
      properties: &cloudEvent
        ce_specversion: {const: "1.0"}
        ce_id: {type: string}
        ce_source: {type: string}
        ce_type: {type: string}
        ce_time: {type: string, format: date-time}
        ce_dataschema: {type: string}
        content-type: {type: string}
        traceparent: {type: string, description: "W3C trace context, where tracing is on."}
    JavaHeaders:
      type: object
      properties:
        __TypeId__: {type: string, description: The class that a Spring client reads the value into.}
        ncmp-own: &own {const: "true", description: Set by NCMP on what it writes to ncmp-async-m2m. A plugin must not.}
        traceparent: {type: string}
    Count: &count {type: string, pattern: '^\d+$'}
    Names: &names {type: array, items: {type: string}}
    JavaTime: &javaTime {type: string, pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+-]\d{4}$', examples: ["2026-03-01T10:15:30.140+0000"]}
    Datastore: &datastore {enum: [ncmp-datastore:passthrough-running, ncmp-datastore:passthrough-operational]}
    TrustLevel: &trustLevel {enum: [COMPLETE, NONE]}
    State: &state {enum: [ADVISED, READY, LOCKED, DELETING]}
    Properties: &properties {type: object, additionalProperties: {type: string}}
    DeviceData: &deviceData
      type: object
      description: >
        The device's answer. One that is no JSON object is wrapped, as {"value":...}, with contentType and
        perhaps encoding beside it. A failure has errorDetails, and a result with code 112 the url of its data.
        Beside errorDetails can be ietf-restconf:errors, the device's errors as in RFC 8040.

    Envelope:
      type: object
      required: [eventId, eventCorrelationId, eventTime, eventType, eventSchema, eventSchemaVersion]
      properties: &envelope
        eventId: {type: string}
        eventCorrelationId: {type: string, description: The request's id.}
        eventTime: *javaTime
        eventTarget: {type: string, description: The client's topic.}
        eventType: {type: string, examples: [org.onap.cps.ncmp.event.model.DmiAsyncRequestResponseEvent]}
        eventSchema: {type: string}
        eventSchemaVersion: {type: string}
        eventSource: {type: string}
    Content:
      type: object
      required: [response-code]
      properties: &content
        response-data-schema: {type: string}
        response-status: {type: string, examples: [OK]}
        response-code: {type: string, pattern: '^[1-5]\d\d$', description: An HTTP status. A plugin gives 413 for a result that Kafka would not take.}
        response-data: *deviceData

    Predicates: &predicates
      type: array
      description: Each names all its paths on all its targets.
      items:
        type: object
        required: [scopeFilter]
        oneOf: [required: [targetFilter], required: [targetQuery]]
        properties:
          targetQuery: {type: object, description: "A search of the inventory, from a client only. Devices join and leave as they meet it."}
          targetFilter: {<<: *names, description: Handle ids. A client may also give alternate ids.}
          scopeFilter:
            type: object
            required: [xpathFilter]
            properties:
              datastore: *datastore
              xpathFilter: *names
    JobDefinition: &jobDefinition
      type: object
      required: [targetSelector]
      properties:
        targetSelector:
          type: object
          required: [dataNodeSelector]
          properties:
            dataNodeSelector: {type: string, description: "Selectors, parted by line breaks or OR."}
        dataSelector:
          type: object
          properties:
            notificationTypes: *names
            notificationFilter: {type: string}

    RawEntity: &rawEntity
      type: object
      required: [type, properties]
      properties: &rawEntityProperties
        key: {type: [string, number], description: Needed unless there is the property aai-uuid.}
        type: {type: string}
        properties: {type: object}
    Entity:
      type: object
      required: [key, type]
      properties: &entityProperties
        key: {type: string}
        schema-version: {type: string}
        type: {type: string}
        properties: {type: object}

    LifecycleHeaders:
      type: object
      description: All but __TypeId__ repeat a member of the value, as a Java-serialized string.
      required: [eventId, eventCorrelationId, eventTime, eventSource, eventType, eventSchema, eventSchemaVersion, __TypeId__]
      properties:
        eventId: {type: string}
        eventCorrelationId: {type: string}
        eventTime: {type: string}
        eventSource: {type: string}
        eventType: {type: string}
        eventSchema: {type: string}
        eventSchemaVersion: {type: string}
        __TypeId__: {enum: [org.onap.cps.ncmp.events.lcm.LcmEventV1, org.onap.cps.ncmp.events.lcm.LcmEventV2]}
    LifecycleEnvelope:
      type: object
      required: &lifecycleRequired [eventId, eventCorrelationId, eventTime, eventSource, eventType, eventSchema, eventSchemaVersion, event]
      properties: &lifecycleEnvelope
        eventId: {type: string}
        eventCorrelationId: {type: string, description: The handle's id.}
        eventTime: *javaTime
        eventSource: {const: org.onap.ncmp}
        eventType:
          enum: [org.onap.ncmp.cmhandle-lcm-event.create, org.onap.ncmp.cmhandle-lcm-event.update, org.onap.ncmp.cmhandle-lcm-event.delete]
        eventSchemaVersion: {const: "1.0"}
    ValuesV1: &valuesV1
      type: object
      description: Only what has changed.
      properties:
        cmHandleState: *state
        dataSyncEnabled: {type: boolean}
        cmHandleProperties: {type: array, items: *properties, description: The public properties.}
    ValuesV2: &valuesV2
      type: object
      description: Only what has changed.
      properties:
        cmHandleState: *state
        dataSyncEnabled: {type: [boolean, "null"]}
        cmHandleProperties: {<<: *properties, description: The public properties.}
        alternateId: {type: string}
        moduleSetTag: {type: string}
        dataProducerIdentifier: {type: string}

  messages:
    pluginResult:
      summary: A plugin's answer to StartRead.
      bindings: &byRequest {kafka: {key: {type: string, description: The request's id.}}}
      headers: {$ref: '#/components/schemas/JavaHeaders'}
      payload:
        type: object
        required: [eventCorrelationId, eventTarget, eventContent]
        properties:
          <<: *envelope
          eventContent: {$ref: '#/components/schemas/Content'}

    singleResult:
      summary: The result of an async request to one device.
      bindings: *byRequest
      headers: {$ref: '#/components/schemas/JavaHeaders'}
      payload:
        type: object
        required: [eventId, eventCorrelationId, eventTime, eventTarget, eventType, eventSchema, eventSchemaVersion, forwardedEvent]
        properties:
          <<: *envelope
          forwardedEvent:
            type: object
            required: [eventId, eventCorrelationId, response-status, response-code, response-data]
            properties:
              <<: [*envelope, *content]

    batchResults:
      summary: Some results of a batch, from a plugin or to a client.
      bindings: *byRequest
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_correlationid]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent}
          ce_correlationid: &correlation {type: string, description: "The request's id. To a client that asked by message, that message's ce_id."}
          ce_requestid: &requestId {type: string, description: "The request's id, where ce_correlationid is not."}
          ce_destination: &destination {type: string, description: The client's topic.}
          ce_expectedresults: {<<: *count, description: "To a client: it has all results once it has counted so many ids."}
          ncmp-own: *own
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [responses]
            properties:
              responses:
                type: array
                items:
                  type: object
                  required: [operationId, ids, statusCode, statusMessage]
                  properties:
                    operationId: {type: string}
                    ids: {<<: *names, minItems: 1, description: The handles that share this result.}
                    resourceIdentifier: {type: string}
                    options: {type: string}
                    statusCode:
                      type: string
                      pattern: '^\d{1,3}$'
                      description: >
                        Below 100 is a success. A plugin gives 0, or 103 for a failed read, or 112 for a
                        result that Kafka would not take. docs/requests.md lists the others.
                    statusMessage: {type: string}
                    result: *deviceData

    completion:
      summary: Follows the last result of a request with completion=true.
      bindings: *byRequest
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_time, ce_correlationid]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.ncmp.request.completed}
          ce_correlationid: *correlation
          ce_requestid: *requestId
          ce_destination: *destination
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [requestId, state, topic, keep, acceptedAt, deadline, finishedAt, counts]
            properties:
              requestId: {type: string}
              state: {enum: [completed, cancelled]}
              topic: {type: string}
              correlationId: {type: string}
              keep: {type: boolean}
              acceptedAt: {type: string, format: date-time}
              deadline: {type: string, format: date-time}
              cancelledAt: {type: string, format: date-time}
              cancelledBy: {enum: [client, maxFailures]}
              finishedAt: {type: string, format: date-time}
              counts:
                type: object
                description: cancelled and unknown are among the failed.
                required: [total, pending, succeeded, failed, cancelled, unknown, undeliverable]
                additionalProperties: {type: integer}

    refusal:
      summary: A request by message was not accepted.
      bindings: {kafka: {key: {type: string, description: That message's ce_id.}}}
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_correlationid]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.ncmp.request.refused}
          ce_correlationid: {type: string, description: That message's ce_id.}
          ce_destination: *destination
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            description: The error that REST would have given.
            required: [status, message, details]
            properties:
              status: {type: string, examples: [400 BAD_REQUEST]}
              message: {type: string}
              details: {type: string}

    mark:
      summary: NCMP's own, with no key or value. By it NCMP tells a late result from one that it has yet to read.
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_time]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.ncmp.results.mark}

    request:
      summary: Does what POST /ncmp/v1/data does.
      bindings: {kafka: {key: {type: string, description: Any. Requests with one key are accepted in order.}}}
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_destination]
        properties:
          <<: *cloudEvent
          ce_id: {type: string, description: "With ce_source, the idempotency key."}
          ce_destination: *destination
          ce_keep: {enum: ["true", "false"]}
          ce_completion: {enum: ["true", "false"]}
          ce_timeout: {type: string, examples: [90s]}
          ce_comment: {type: string}
      payload:
        type: object
        description: It may also stand inside {"data":...}.
        required: [operations]
        properties:
          maxFailures: {type: integer}
          operations:
            type: array
            items:
              type: object
              required: [operation, operationId, datastore]
              properties:
                operation: {enum: [read, create, update, patch, delete]}
                operationId: {type: string}
                datastore: *datastore
                resourceIdentifier: {type: string}
                options: {type: string}
                data: {description: "A JSON value, or a string that holds the body's text."}
                dataType: {type: string}
                targetIds: *names
                targetQuery: {type: object, description: "A search of the inventory, in place of targetIds."}
      examples:
        - headers: {ce_specversion: "1.0", ce_id: m-1, ce_source: planner, ce_type: request, ce_destination: cps-broadcast, ce_completion: "true"}
          payload:
            operations:
              - {operation: read, operationId: names, datastore: ncmp-datastore:passthrough-running, resourceIdentifier: radio:node/name, targetIds: [device-1, device-2, device-99]}

    mergingRequest:
      summary: A client creates or deletes a subscription by paths.
      bindings: &bySubscription {kafka: {key: {type: string, description: The subscription's id.}}}
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type]
        properties: &subscriberHeaders
          <<: *cloudEvent
          ce_type: {enum: [subscriptionCreateRequest, subscriptionDeleteRequest]}
          ce_destination: {type: string, description: A topic for just this subscription's changes.}
          ce_responsemode: {enum: [one-step, two-step]}
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [subscriptionId]
            properties:
              subscriptionId: {type: string}
              predicates: *predicates
      examples:
        - headers: {ce_specversion: "1.0", ce_id: s-1, ce_source: planner, ce_type: subscriptionCreateRequest, ce_destination: cps-broadcast, ce_responsemode: two-step}
          payload:
            data:
              subscriptionId: cells
              predicates: [{targetFilter: [device-1, device-99], scopeFilter: {datastore: ncmp-datastore:passthrough-running, xpathFilter: [/radio:node/cell]}}]

    dataJobRequest:
      summary: A client creates or deletes a subscription by selectors. It need not be a CloudEvent.
      bindings: *bySubscription
      headers:
        type: object
        properties:
          <<: *subscriberHeaders
          ce_type: {type: string}
      payload:
        type: object
        required: [eventType, event]
        properties:
          eventType: {enum: [dataJobCreated, dataJobDeleted]}
          event:
            type: object
            required: [dataJob]
            properties:
              dataJob:
                type: object
                required: [id]
                properties:
                  id: {type: string}
                  productionJobDefinition: *jobDefinition
      examples:
        - payload:
            eventType: dataJobCreated
            event:
              dataJob:
                id: job
                productionJobDefinition:
                  targetSelector: {dataNodeSelector: '/SubNetwork[id="Lab"]/ManagedElement[id="device-3"]/node'}
                  dataSelector: {notificationTypes: [notifyMOIChanges], notificationFilter: ""}

    outcome:
      summary: What became of a client's request, for each target as the client wrote it.
      bindings: *bySubscription
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_correlationid, ce_step, ce_dmiresponded, ce_dmitotal, ce_percentresponded, ce_elapsedms]
        properties:
          <<: *cloudEvent
          ce_type: &responseType {enum: [subscriptionCreateResponse, subscriptionDeleteResponse]}
          ce_correlationid: {type: string, description: The subscription's id.}
          ce_step: {enum: [ack, result]}
          ce_dmiplugins: {type: string, description: "The plugins that were asked, with commas."}
          ce_dmiresponded: *count
          ce_dmitotal: *count
          ce_percentresponded: *count
          ce_elapsedms: *count
          ce_reason: {type: string}
          ce_part: {type: string, pattern: '^\d+/\d+$', description: Only where the targets are too many for one record.}
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [subscriptionId, acceptedTargets, rejectedTargets, pendingTargets]
            properties:
              subscriptionId: {type: string}
              acceptedTargets: *names
              rejectedTargets: *names
              pendingTargets: *names

    pluginSubscription:
      summary: A plugin is to start or stop watching. It is asked when the first subscriber comes, and when the last one leaves.
      bindings: {kafka: {key: {type: string, description: The same for all requests to one plugin.}}}
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_correlationid]
        properties:
          <<: *cloudEvent
          ce_type: {enum: [subscriptionCreateRequest, subscriptionDeleteRequest]}
          ce_correlationid: {type: string, pattern: '#[^#]+$', description: "The subscription's id, a #, and the URL of the plugin that is meant."}
          ce_verdicts: {const: "true", description: The reply may have a verdict for each device.}
          ce_resumed: {const: "true", description: "The plugin had lost these watches, so their subscribers may have missed changes."}
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [cmHandles]
            oneOf: [required: [predicates], required: [productionJobDefinition]]
            properties:
              cmHandles:
                type: array
                items:
                  type: object
                  required: [cmhandleId, privateProperties]
                  properties:
                    cmhandleId: {type: string}
                    privateProperties: *properties
              predicates: *predicates
              productionJobDefinition: *jobDefinition

    pluginReply:
      summary: A plugin's verdict on the whole of one request, or on some of its devices.
      bindings: {kafka: {key: {type: string, description: The request's ce_id.}}}
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_correlationid]
        properties:
          <<: *cloudEvent
          ce_type: *responseType
          ce_correlationid: {type: string, description: That of the request.}
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [statusCode]
            properties:
              statusCode: {type: string, description: "1 accepts, and any other rejects.", examples: ["1", "104"]}
              statusMessage: {type: string, examples: [ACCEPTED, REJECTED]}
              verdicts:
                type: array
                description: Only for a request with ce_verdicts, and beside the code 104. A device that is left out or unreachable stays pending, and a later reply may settle it.
                items:
                  type: object
                  required: [status, cmHandleIds]
                  properties:
                    status: {enum: [ACCEPTED, REJECTED, UNREACHABLE]}
                    reason: {type: string, description: For subscribers to read.}
                    cmHandleIds: *names

    change:
      summary: A device's data has changed. NCMP forwards any CloudEvent; the edits' targets decide which subscriptions get it.
      description: >
        An event without edits reaches every subscriber of the device. With the type org.onap.ncmp.watch.lost it says
        that changes may be missed from now on, and with org.onap.ncmp.watch.restored that they are reported again.
      bindings: &byHandle {kafka: {key: {type: string, description: The handle's id.}}}
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type]
        properties:
          <<: *cloudEvent
          ce_type: {type: string, examples: [org.onap.cps.ncmp.events.avc1_0_0.AvcEvent, org.onap.ncmp.watch.lost, org.onap.ncmp.watch.restored]}
          ce_user: {type: string, description: "Who made the change, as the device knows them."}
          ce_reason: {type: string, description: Why a watch was lost.}
          ce_truncated: {const: "true", description: "The value was too large for the topic, and is left out. Read the target."}
          ce_time: {type: string, format: date-time, description: "What NCMP orders by, where it has a window."}
          ce_subscriptionid: {type: string, description: Added on a subscription's topic.}
          ncmp-late: &late {const: "true", description: Added where a later event has left before this one.}
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [push-change-update]
            properties:
              push-change-update:
                type: object
                required: [datastore-changes]
                properties:
                  datastore-changes:
                    type: object
                    required: [ietf-yang-patch:yang-patch]
                    properties:
                      ietf-yang-patch:yang-patch:
                        type: object
                        required: [edit]
                        properties:
                          patch-id: {type: string}
                          edit:
                            type: array
                            items:
                              type: object
                              required: [operation, target]
                              properties:
                                edit-id: {type: string}
                                operation: {type: string}
                                target: {type: string, description: A path from the device's root., examples: [/radio:node/cell=1]}
                                value: {description: The new value. ONAP's plugin writes its JSON inside a string.}

    rawGraphEvent:
      summary: A change in A&AI's graph, as Champ publishes it.
      payload:
        type: object
        required: [body]
        properties:
          header: {type: object}
          body:
            type: object
            required: [operation]
            anyOf: [required: [vertex], required: [relationship]]
            properties:
              operation: {type: string, description: "STORE, REPLACE or DELETE, in any case."}
              timestamp: {type: [number, string], description: Unix milliseconds. NCMP orders by it.}
              transaction-id: {type: string}
              database-transaction-id: {type: string}
              vertex: *rawEntity
              relationship:
                type: object
                required: [type, properties, source, target]
                properties: {<<: *rawEntityProperties, source: *rawEntity, target: *rawEntity}
      examples:
        - payload:
            body: {operation: STORE, timestamp: 1704164645000, transaction-id: t-1, vertex: {key: 4096, type: pserver, properties: {aai-uuid: u-1, hostname: h1}}}
        - payload:
            body:
              operation: DELETE
              database-transaction-id: d-1
              relationship: {key: e-1, type: runsOn, properties: {}, source: {key: 1, type: vserver, properties: {}}, target: {key: 2, type: pserver, properties: {}}}

    graphEvent:
      summary: The same, checked and in time order, as ONAP's Spike published it.
      bindings: {kafka: {key: {const: SpikeEventKey}}}
      headers: {type: object, properties: {ncmp-late: *late}}
      payload:
        type: object
        required: [header, body]
        properties:
          header:
            type: object
            required: [request-id, timestamp, source-name, event-type]
            properties:
              request-id: {type: string}
              timestamp: {type: string, pattern: '^\d{8}T\d{6}Z$'}
              source-name: {const: SPIKE}
              event-type: {const: update-notification}
          body:
            type: object
            required: [operation, transaction-id, timestamp]
            oneOf: [required: [vertex], required: [relationship]]
            properties:
              operation: {enum: [CREATE, UPDATE, DELETE]}
              transaction-id: {type: string}
              database-transaction-id: {type: string}
              timestamp: {type: integer}
              vertex: {$ref: '#/components/schemas/Entity'}
              relationship:
                type: object
                required: [key, type, source, target]
                properties:
                  <<: *entityProperties
                  source: {$ref: '#/components/schemas/Entity'}
                  target: {$ref: '#/components/schemas/Entity'}

    heartbeat:
      summary: A plugin says whether a device is to be trusted. The level does not expire.
      bindings: *byHandle
      headers:
        type: object
        required: [ce_id]
        properties:
          <<: *cloudEvent
          ce_id: {type: string, description: The handle's id.}
      payload:
        type: object
        required: [data]
        properties:
          data: {type: object, required: [trustLevel], properties: {trustLevel: *trustLevel}}
      examples:
        - headers: {ce_specversion: "1.0", ce_id: device-4, ce_source: DMI, ce_type: heartbeat}
          payload: {data: {trustLevel: NONE}}

    lifecycleV1:
      summary: A handle was registered, changed or removed.
      bindings: *byHandle
      headers: {$ref: '#/components/schemas/LifecycleHeaders'}
      payload:
        type: object
        required: *lifecycleRequired
        properties:
          <<: *lifecycleEnvelope
          eventSchema: {const: org.onap.ncmp:cmhandle-lcm-event}
          event:
            type: object
            required: [cmHandleId, alternateId, moduleSetTag, dataProducerIdentifier]
            properties:
              cmHandleId: {type: string}
              alternateId: {type: string}
              moduleSetTag: {type: string}
              dataProducerIdentifier: {type: string}
              oldValues: *valuesV1
              newValues: *valuesV1

    lifecycleV2:
      summary: The same, with NCMP_LIFECYCLE_EVENT_VERSION=v2.
      bindings: *byHandle
      headers: {$ref: '#/components/schemas/LifecycleHeaders'}
      payload:
        type: object
        required: *lifecycleRequired
        properties:
          <<: *lifecycleEnvelope
          eventSchema: {const: org.onap.ncmp:cmhandle-lcm-event.v2}
          event:
            type: object
            required: [cmHandleId, alternateId]
            properties:
              cmHandleId: {type: string}
              alternateId: {type: string}
              oldValues: *valuesV2
              newValues: *valuesV2

    trustChange:
      summary: A handle's trust level has changed, or is NONE from the start.
      bindings: *byHandle
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_time, ce_correlationid]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.cps.ncmp.events.avc.ncmp_to_client.AvcEvent}
          ce_correlationid: {type: string, description: The handle's id.}
      payload:
        type: object
        required: [data]
        properties:
          data:
            type: object
            required: [attributeValueChange]
            properties:
              attributeValueChange:
                type: array
                items:
                  type: object
                  required: [attributeName, newAttributeValue]
                  properties:
                    attributeName: {const: trustLevel}
                    oldAttributeValue: *trustLevel
                    newAttributeValue: *trustLevel

    baselineVerdict:
      summary: A device has started or stopped deviating from a baseline. The key is the handle's id.
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_time]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.ncmp.baseline.verdict}
      payload:
        type: object
        required: [baseline, cmHandleId, state, deviations]
        properties:
          baseline: {type: string}
          cmHandleId: {type: string}
          state: {enum: [deviating, compliant, removed], description: "removed: the baseline is gone, or no longer chooses the device."}
          deviations: {type: integer}
          version: {type: integer, description: That of the copy which was judged.}
          readAt: {type: string, format: date-time}

    rolloutProgress:
      summary: A roll-out has come to another state, phase or wave. The key is its id.
      headers:
        type: object
        required: [ce_specversion, ce_id, ce_source, ce_type, ce_time]
        properties:
          <<: *cloudEvent
          ce_type: {const: org.onap.ncmp.rollout.progress}
      payload:
        type: object
        required: [rolloutId, state, wave, waves, counts, createdAt, updatedAt]
        properties:
          rolloutId: {type: string}
          state: {enum: [planning, planned, running, stopping, paused, undoing, completed, aborted, undone]}
          phase: {enum: [waiting, writing, soaking, checking, checked, awaitingApproval, undoing]}
          until: {type: string, format: date-time}
          wave: {type: integer}
          waves: {type: integer}
          counts: {type: object, description: "The devices in each state, and their total.", additionalProperties: {type: integer}}
          createdAt: {type: string, format: date-time}
          updatedAt: {type: string, format: date-time}

    deadLetter:
      summary: A record that could not be read, matched or delivered, with its own key, headers and value.
      contentType: application/octet-stream
      headers:
        type: object
        required: [ncmp-reason, ncmp-details, ncmp-origin-topic, ncmp-origin-partition, ncmp-origin-offset]
        additionalProperties: {type: string}
        properties:
          ncmp-reason: {enum: [unreadable, unmatched, undeliverable, invalid]}
          ncmp-details: {type: string, description: The cause in words.}
          ncmp-origin-topic: {type: string}
          ncmp-origin-partition: *count
          ncmp-origin-offset: *count
          ncmp-destination: {type: string, description: The topic that an undeliverable record was meant for.}
          ncmp-truncated: {<<: *count, description: The size of a record that had to be cut to fit.}
