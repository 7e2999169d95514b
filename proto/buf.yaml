version: v2
lint:
  use: [STANDARD]
  # Services are named for what they hold: Dmi, Requests.
  except: [SERVICE_SUFFIX]
breaking:
  use: [FILE]
