/**
 * What the guest's kernel lets a process do: seccomp filters, and Landlock's rules on paths. Layers
 * only ever narrow each other, and the default profile is under them all.
 */
@NullMarked
package dev.portfire.profile;

import org.jspecify.annotations.NullMarked;
