package dev.portfire.build;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.gate.Fetcher;
import dev.portfire.gate.Passage;
import dev.portfire.gate.Permit;
import dev.portfire.gate.Subject;
import dev.portfire.image.ErofsWriter;
import dev.portfire.image.Tree;
import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.pool.Fitting;
import dev.portfire.pool.Guest;
import dev.portfire.pool.WritableGuests;
import dev.portfire.storage.Ciphers;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Reference;
import dev.portfire.template.Template;
import dev.portfire.template.Traits;
import dev.portfire.template.Version;
import dev.portfire.tenant.Reservation;
import dev.portfire.vmm.Drives;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.List;
import java.util.Optional;

/** What the steps of one build have at hand: images, the context, the cache, VMs and the gate. */
final class Build {
  private final Host host;
  private final Order order;
  private final Work work;
  private final Cache.Share cache;
  private final Fetcher fetcher;
  private final Downloads downloads;
  private boolean approved;

  Build(Host host, Order order, Work work, Cache cache) throws IOException {
    this.host = host;
    this.order = order;
    this.work = work;
    this.cache = cache.of(order.tenant().name(), work);
    fetcher = work.hold(host.gate().fetcher(order.tenant().name()));
    work.hold(work.endingWith(fetcher));
    downloads = new Downloads(work);
  }

  Work work() {
    return work;
  }

  Cache.Share cache() {
    return cache;
  }

  Fetcher fetcher() {
    return fetcher;
  }

  Downloads downloads() {
    return downloads;
  }

  Importer importer() {
    return new Importer(work, cache);
  }

  /** A step's layer, unless every step is to be run anew. */
  Optional<Path> cached(String key) throws IOException {
    return order.usesCache() ? cache.find(Cache.LAYER, key) : Optional.empty();
  }

  /**
   * A template of that name comes before an image. The one being built does not, since each build
   * would stand on the last.
   */
  Stack open(String name) throws IOException {
    if (name.equals("scratch")) {
      return Stack.SCRATCH;
    }
    Optional<Reference> local = Reference.tryParse(name);
    boolean isItself =
        local
            .filter(each -> each.name().equals(order.name().name()) && each.digest().isEmpty())
            .filter(each -> each.tagOrLatest().equals(order.name().tagOrLatest()))
            .isPresent();
    String tenant = isItself ? Version.EVERYONE : order.owner();
    if (local.isPresent() && !(isItself && order.isShared())) {
      host.catalogue().supply(tenant, name);
      Optional<Template> template = host.catalogue().find(tenant, local.get());
      if (template.isPresent()) {
        return stackOf(template.get());
      }
    }
    if (local.isPresent()) {
      work.say(
          name
              + (isItself ? " is what is being built" : " is no stage and no template")
              + ", so it is taken for an image");
    }
    Stack image = pull(ImageName.parse(name));
    Declaration labelled = image.declared();
    return labelled == null ? image : image.declaring(labelled.withoutPool());
  }

  private Stack stackOf(Template template) {
    work.hold(host.catalogue().hold(template));
    Traits traits = template.traits();
    return new Stack(
        template.root(),
        List.of(),
        Template.imageOf(template.root()),
        traits.config(),
        Declaration.of(traits).withoutPool());
  }

  private Stack pull(ImageName image) throws IOException {
    work.say("pulling " + image);
    var registry =
        new Registry(
            image,
            requireNonNullElse(order.request().credentials(), List.of()),
            fetcher,
            downloads);
    try {
      return importer()
          .read(
              registry,
              image.version().startsWith("sha256:")
                  ? Manifests.fetch(registry, image.version(), true)
                  : Manifests.parse(registry.document(image.version(), true)));
    } catch (IOException e) {
      throw new IOException("cannot pull " + image + ": " + Text.cause(e), e);
    }
  }

  Tree upload(String field, String id) throws IOException {
    var tree = new Tree(work);
    tree.apply(requireUpload(field, id));
    return tree;
  }

  Path requireUpload(String field, String id) throws IOException {
    return cache
        .find(Cache.UPLOAD, id)
        .orElseThrow(
            () -> Refusal.invalid(field, Text.quote(id) + " is no upload of the last hour's"));
  }

  Tree context() throws IOException {
    String id = order.request().context();
    Tree tree = id == null ? new Tree(work) : upload("context", id);
    Ignores.prune(tree, work);
    return tree;
  }

  /** Returns its SHA-256. */
  String writeImage(Tree tree, Path path) throws IOException {
    var writer = new ErofsWriter(tree);
    work.requireAtMost(writer.bytes());
    MessageDigest digest = Ciphers.sha256();
    try (var file = new FileOutputStream(path.toFile())) {
      var out = new BufferedOutputStream(new DigestOutputStream(file, digest), 256 << 10);
      writer.writeTo(out, work);
      out.flush();
    }
    Disk.chmod(path, "r--r--r--");
    return Digests.hex(digest);
  }

  boolean allowsRoot() {
    return host.gate().grants().allowsRoot(order.tenant().name());
  }

  void requireAllowed(Accounts.User user) {
    if (user.uid() == 0 && !allowsRoot()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "a RUN as root is more than the tenant's grant allows. Put a USER before it, or have the"
              + " operator grant root");
    }
  }

  /** One approval covers all of a build's steps. The caller closes it. */
  Passage openPassage(boolean offline) {
    Subject subject = order.subject();
    if (!approved) {
      try (Passage asking = order.permit().open(subject)) {
        asking.approveRun(() -> work.whyStopped() != null);
      }
      approved = true;
    }
    return (offline ? Permit.NONE : order.permit()).open(subject);
  }

  /** The undo takes the VM, and the room that it needs. */
  Guest boot(Path image, Undo undo) throws IOException {
    work.spend(0);
    Fitting fitting = order.fitting();
    WritableGuests builders = host.buildersFor(order.tenant());
    undo.own(
        host.admission()
            .reserve(
                order.tenant().name(),
                new Reservation(
                    builders.hostMib(fitting.shape()), 0, fitting.limits().memoryMib(), 0),
                false));
    Template base = host.catalogue().of(order.tenant(), Catalogue.BASE);
    host.catalogue().provide(base);
    return undo.own(
        builders.boot(
            base.other("", image, "", Traits.BASE),
            fitting,
            new Drives(fitting.diskBytes(), List.of()),
            null));
  }
}
