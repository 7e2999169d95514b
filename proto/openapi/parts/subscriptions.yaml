paths:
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
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200":
          description: A page, in order of id.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [subscriptions]
                properties:
                  subscriptions: {type: array, items: {$ref: '#/components/schemas/Subscription'}}
                  next: {type: string, description: Missing on the last page.}
        "400": {$ref: '#/components/responses/Invalid'}
        "503": {$ref: '#/components/responses/Unavailable'}

  /ncmp/v1/subscriptions/{id}:
    parameters:
      - {name: id, in: path, required: true, description: Percent-encoded once., schema: {type: string}}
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

components:
  schemas:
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
    SubscriptionPredicate:
      type: object
      required: [targetFilter, scopeFilter]
      properties:
        targetFilter: {type: array, description: CM handle ids or alternate ids., items: {type: string}, example: [device-1]}
        scopeFilter:
          type: object
          required: [xpathFilter]
          properties:
            datastore: {$ref: '#/components/schemas/Datastore'}
            xpathFilter: {type: array, items: {type: string}, example: ["/radio:node/cell"]}
    SubscriptionState:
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
        plugins:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [plugin, asked, state]
            properties:
              plugin: {type: string}
              asked: {type: boolean, description: False where the plugin held everything already.}
              state: {$ref: '#/components/schemas/SubscriptionState'}
              reason: {type: string, description: That of its first rejected target.}
              repliedAt: {type: string, format: date-time}
        targets:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [target, state]
            properties:
              target: {type: string, description: As the client wrote it.}
              cmHandleId: {type: string}
              plugin: {type: string}
              state: {$ref: '#/components/schemas/SubscriptionState'}
              reason: {type: string}
              repliedAt: {type: string, format: date-time}
        predicates: {type: array, items: {$ref: '#/components/schemas/SubscriptionPredicate'}}
