paths:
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
