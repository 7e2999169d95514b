# NCMP_AUTH picks one. The probes, the metrics and the routes for streams' producers never need a login.
security:
  - {}
  - basic: []
  - bearer: []

x-responses-of-every-route:
  "401": Unauthenticated
  "403": Forbidden
  "429": Overloaded
  "503": Unavailable

components:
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
  responses:
    Unauthenticated:
      description: The credentials are missing or wrong.
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content: &error
        application/json:
          schema: {$ref: '#/components/schemas/Error'}
    Forbidden: {description: "The client lacks a role, or names a topic, plugin URL or handle that is not its own.", content: *error}
    Stalled: {description: The body did not arrive within NCMP_HTTP_CLIENT_TIMEOUT., content: *error}
