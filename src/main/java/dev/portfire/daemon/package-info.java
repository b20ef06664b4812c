/** Settings, the home directory, and the wiring of the core, with or without Quarkus. */
@NullMarked
package dev.portfire.daemon;

import org.jspecify.annotations.NullMarked;
