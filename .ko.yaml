# `make images` gives the base image, the repository and VERSION.
defaultLdflags:
  - -s -w -X example.com/ncmp/pkg/service.release={{.Env.VERSION}}
