/**
 * The connection to a guest's agent. Every byte from a guest is hostile: each length is checked
 * before anything is allocated, and a broken rule ends that one channel.
 */
@NullMarked
package dev.portfire.channel;

import org.jspecify.annotations.NullMarked;
