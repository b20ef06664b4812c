/**
 * Back ends that start VMs, and the jails around them. Every VM has a manifest before it has a
 * process, so whatever a crash leaves can be found and removed.
 */
@NullMarked
package dev.portfire.vmm;

import org.jspecify.annotations.NullMarked;
