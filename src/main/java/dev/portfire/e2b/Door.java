package dev.portfire.e2b;

/** Which of E2B's services an endpoint is of. Each has its own credential and its own errors. */
enum Door {
  CONTROL,
  /** The address that a build's files are sent to. */
  UPLOAD,
  VOLUME,
  /** Plain HTTP to the daemon that E2B has in each guest. */
  GUEST,
  RPC,
  RPC_STREAM,
  INTERPRETER;

  boolean isInSandbox() {
    return this != CONTROL && this != UPLOAD && this != VOLUME;
  }
}
