/** What a guest is made of: its kernel, its root image, and how its languages start. */
@NullMarked
package dev.portfire.template;

import org.jspecify.annotations.NullMarked;
