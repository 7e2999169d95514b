# The generator knows none of these types. Lines and events arrive as text.
content_type_overrides:
  application/x-ndjson: text/plain
  "*/*": application/octet-stream
post_hooks: []
