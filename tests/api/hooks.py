"""Teaches schemathesis the one media type that it lacks."""

import schemathesis

schemathesis.serializer.alias("application/x-ndjson", "text/plain")
