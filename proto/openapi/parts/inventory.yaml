paths:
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
      description: The flag is stored and reported. No data is cached.
      parameters:
        - {name: ref, in: path, required: true, description: A CM handle id., schema: {type: string, example: device-1}}
        - {name: dataSyncEnabled, in: query, required: true, schema: {type: boolean}}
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

  /ncmpInventory/v1/ch/cmHandles:
    get:
      tags: [inventory]
      operationId: listHandlesOfPlugin
      summary: List the ids of a plugin's CM handles
      parameters:
        - {name: dmi-plugin-identifier, in: query, required: true, description: "The URL of the common, data or model plugin.", schema: {type: string}}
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
      tags: [data]
      operationId: queryCache
      summary: Query ONAP's cache of device data, which this NCMP does not have
      parameters:
        - $ref: '#/components/parameters/ref'
        - $ref: '#/components/parameters/datastore'
      responses:
        "501": {$ref: '#/components/responses/NotImplemented'}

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

components:
  parameters:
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

  requestBodies:
    Search:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Search'}

  responses:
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

  schemas:
    PublicProperties: {type: array, minItems: 1, maxItems: 1, items: {$ref: '#/components/schemas/Properties'}}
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
                enum: [hasAllModules, hasAllProperties, cmHandleWithTrustLevel, cmHandleWithCpsPath, hasAllAdditionalProperties, cmHandleWithDmiPlugin]
              conditionParameters:
                type: array
                minItems: 1
                description: "Each has one member: moduleName, a property's name, trustLevel, cpsPath or dmiPluginName."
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
