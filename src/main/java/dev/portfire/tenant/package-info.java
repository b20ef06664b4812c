/** Who is calling, what they may ask for, and when it is their turn. */
@NullMarked
package dev.portfire.tenant;

import org.jspecify.annotations.NullMarked;
