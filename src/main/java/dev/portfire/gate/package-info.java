/**
 * The only way out of a guest: egress, secrets, tools and approvals. Every decision is made here,
 * on the host, from a permit that was fixed when the run was accepted. Nothing that a guest says
 * about itself is believed.
 */
@NullMarked
package dev.portfire.gate;

import org.jspecify.annotations.NullMarked;
