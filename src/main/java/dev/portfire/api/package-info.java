/** REST and gRPC. They only translate to and from the core. */
@NullMarked
package dev.portfire.api;

import org.jspecify.annotations.NullMarked;
