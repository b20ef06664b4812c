#!/bin/sh
# Runs a program, and prints its result. Like the others here, it needs PORTFIRE_URL and PORTFIRE_KEY.
curl --silent --show-error --fail-with-body "$PORTFIRE_URL/v1/runs" \
  --header "Authorization: Bearer $PORTFIRE_KEY" \
  --data '{"code": "print(6 * int(input()))", "stdin": "7"}'
