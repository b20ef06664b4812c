package dev.portfire.tenant;

/**
 * What something that lasts takes of the host, and of its tenant's memory quota.
 *
 * @param stagingMib is needed only while it is saved. One is saved at a time, so they all share
 *     that
 */
public record Reservation(long memoryMib, long heapMib, long quotaMib, long stagingMib) {}
