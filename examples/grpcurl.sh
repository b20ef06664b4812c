#!/bin/sh
# The same over gRPC. The daemon describes its own services.
grpcurl -plaintext -H "authorization: Bearer $PORTFIRE_KEY" \
  -d '{"code": "print(6 * int(input()))", "stdin": "7"}' \
  "${PORTFIRE_URL#http://}" portfire.v1.Runs/Run
