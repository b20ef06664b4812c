/** The portfire command. As a client it loads neither Quarkus nor the engine. */
@NullMarked
package dev.portfire.cli;

import org.jspecify.annotations.NullMarked;
