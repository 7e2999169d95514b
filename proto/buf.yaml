version: v2
modules:
  - path: .
lint:
  use: [STANDARD, COMMENTS]
  # Services are named for what they hold: Dmi, Requests.
  except: [SERVICE_SUFFIX]
  # Only the contract for vendors needs a comment on everything.
  ignore_only:
    COMMENTS: [ncmp]
    # The gateway relays these answers alike.
    RPC_REQUEST_RESPONSE_UNIQUE: [ncmp/v1/configurations.proto, ncmp/v1/rollouts.proto]
    RPC_RESPONSE_STANDARD_NAME: [ncmp/v1/configurations.proto, ncmp/v1/rollouts.proto]
breaking:
  use: [FILE]
