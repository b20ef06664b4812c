/** E2B's wire protocol. It only translates to the core, and refuses by name what that cannot do. */
@NullMarked
package dev.portfire.e2b;

import org.jspecify.annotations.NullMarked;
