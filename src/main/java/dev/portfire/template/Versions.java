package dev.portfire.template;

import dev.portfire.audit.Audit;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import dev.portfire.tenant.Caller;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The tables of templates' versions and tags. Whoever calls has authorised the change. */
public final class Versions {
  private static final int MAX_TAGS = 1000;
  private static final int MAX_UNTAGGED = 20;
  private static final int MAX_TRAITS_MIB = 4;

  private static final String TAGS_OF_VERSION =
      "FROM template_tags t WHERE (t.owner, t.name, t.digest) = (v.owner, v.name, v.digest)";
  private static final String IS_TAGGED = "EXISTS (SELECT 1 " + TAGS_OF_VERSION + ")";

  private final Store store;
  private final Audit audit;

  public Versions(Store store, Audit audit) {
    this.store = store;
    this.audit = audit;
  }

  /** Newest first. Null stands for any name. */
  public List<Version> list(String owner, @Nullable String name) {
    return where(new Rows.Filter().and("owner = ?", owner).and("name = ?", name));
  }

  /** Everyone's, with {@link Traits#UNREAD} in place of their own, which can be large. */
  public List<Version> outlines() {
    return where(new Rows.Filter(), _ -> Traits.UNREAD);
  }

  private List<Version> where(Rows.Filter filter) {
    return where(filter, stored -> StoredJson.read(stored, Traits.class));
  }

  private List<Version> where(Rows.Filter filter, Function<String, Traits> traits) {
    return store.read(
        database ->
            filter
                .select(
                    database,
                    "SELECT v.*, (SELECT coalesce(string_agg(tag, ' '), '') "
                        + TAGS_OF_VERSION
                        + ") AS tags FROM templates v",
                    "ORDER BY name, created_at DESC")
                .map(
                    (row, _) ->
                        new Version(
                            row.getString("owner"),
                            row.getString("name"),
                            row.getString("digest"),
                            row.getString("image"),
                            row.getLong("disk_bytes"),
                            Rows.time(row, "created_at"),
                            traits.apply(row.getString("traits")),
                            Stream.of(row.getString("tags").split(" ", -1))
                                .filter(tag -> !tag.isEmpty())
                                .sorted()
                                .toList()))
                .list());
  }

  public Optional<Version> find(String owner, Reference reference) {
    var filter = new Rows.Filter().and("owner = ?", owner).and("name = ?", reference.name());
    return where(
            reference.digest().isEmpty()
                ? filter.and(
                    "EXISTS (SELECT 1 " + TAGS_OF_VERSION + " AND tag = ?)",
                    reference.tagOrLatest())
                : filter.and("digest = ?", reference.digest()))
        .stream()
        .findFirst();
  }

  /** The tenant's own comes before a shared one. */
  public Optional<Version> visible(String tenant, Reference reference) {
    return find(tenant, reference).or(() -> find(Version.EVERYONE, reference));
  }

  /** What counts against a tenant's quota: the images of its tagged versions. */
  public static long diskBytes(Handle database, String tenant) {
    return database
        .select(
            "SELECT coalesce(sum(disk_bytes), 0) FROM (SELECT DISTINCT image, disk_bytes FROM"
                + " templates v WHERE owner = ? AND "
                + IS_TAGGED
                + ") AS images",
            tenant)
        .mapTo(long.class)
        .one();
  }

  /** Refuses a tenant's use of so many more bytes, which the transaction has already counted. */
  public interface Quota {
    void check(Handle transaction, String tenant, long moreBytes);
  }

  /** Adds the version unless it is there, and moves its tags to it, all at once. */
  public void put(
      Caller caller, Version version, Quota quota, String action, Map<String, String> detail) {
    change(
        caller,
        version,
        action,
        detail,
        transaction -> {
          long before = diskBytes(transaction, version.owner());
          transaction.execute(
              "INSERT INTO templates VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
              version.owner(),
              version.name(),
              version.digest(),
              version.image(),
              version.bytes(),
              version.createdAt().toEpochMilli(),
              StoredJson.write(version.traits()));
          for (String tag : version.tags()) {
            transaction.execute(
                "INSERT INTO template_tags VALUES (?, ?, ?, ?) ON CONFLICT (owner, name, tag) DO"
                    + " UPDATE SET digest = excluded.digest",
                version.owner(),
                version.name(),
                tag,
                version.digest());
          }
          requireFewTags(transaction, version.owner());
          if (!version.isShared()) {
            quota.check(
                transaction, version.owner(), diskBytes(transaction, version.owner()) - before);
          }
          forgetOldest(transaction, version);
          requireFewTraits(transaction, version.owner());
        });
  }

  private static void requireFewTags(Handle transaction, String owner) {
    if (transaction
            .select("SELECT count(*) FROM template_tags WHERE owner = ?", owner)
            .mapTo(int.class)
            .one()
        > MAX_TAGS) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED, "a tenant's templates may have " + MAX_TAGS + " tags in all");
    }
  }

  private static void requireFewTraits(Handle transaction, String owner) {
    if (transaction
            .select("SELECT coalesce(sum(length(traits)), 0) FROM templates WHERE owner = ?", owner)
            .mapTo(long.class)
            .one()
        > MAX_TRAITS_MIB << 20) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED,
          "the variables, commands and languages of a tenant's versions may take "
              + MAX_TRAITS_MIB
              + " MiB in all");
    }
  }

  private static void forgetOldest(Handle transaction, Version version) {
    transaction.execute(
        "DELETE FROM templates WHERE (owner, name, digest) IN (SELECT owner, name, digest FROM"
            + " templates v WHERE owner = ? AND name = ? AND NOT "
            + IS_TAGGED
            + " ORDER BY created_at DESC LIMIT 1000000 OFFSET ?)",
        version.owner(),
        version.name(),
        MAX_UNTAGGED);
  }

  /** A tag, a version with its tags, or with neither the whole template. */
  public void delete(Caller caller, Version version, Reference what) {
    change(
        caller,
        version,
        "template.deleted",
        Map.of("reference", what.toString()),
        transaction -> {
          transaction.execute(
              "DELETE FROM template_tags WHERE owner = ? AND name = ? AND ? IN ('', tag) AND ? IN"
                  + " ('', digest)",
              version.owner(),
              what.name(),
              what.tag(),
              what.digest());
          if (what.tag().isEmpty()) {
            transaction.execute(
                "DELETE FROM templates WHERE owner = ? AND name = ? AND ? IN ('', digest)",
                version.owner(),
                what.name(),
                what.digest());
          }
        });
  }

  private void change(
      Caller caller,
      Version version,
      String action,
      Map<String, String> detail,
      Consumer<Handle> change) {
    store.write(
        version.owner(),
        transaction -> {
          change.accept(transaction);
          audit.append(
              transaction,
              caller.did(
                  action, version.isShared() ? "" : version.owner(), version.name(), detail));
        });
    store.sync();
  }

  /** Unless it has been tagged meanwhile. */
  public void forgetUntagged(Version version) {
    store.write(
        transaction ->
            transaction.execute(
                "DELETE FROM templates AS v WHERE (owner, name, digest) = (?, ?, ?) AND NOT "
                    + IS_TAGGED,
                version.owner(),
                version.name(),
                version.digest()));
    store.sync();
  }

  /** Removes all that deleted tenants had. */
  public void sweep() {
    String deleted = " WHERE owner IN (SELECT name FROM tenants WHERE deleted_at IS NOT NULL)";
    store.write(
        transaction -> {
          transaction.execute("DELETE FROM template_tags" + deleted);
          transaction.execute("DELETE FROM templates" + deleted);
        });
  }
}
