/**
 * Makes templates from images, Dockerfiles and the shipped recipes, and collects what they leave.
 *
 * <p>An image's and a context's content is only ever data here. What a Dockerfile runs, runs in a
 * VM. Nothing is published until it has been tried, so a failed build changes no template.
 */
@NullMarked
package dev.portfire.build;

import org.jspecify.annotations.NullMarked;
