package dev.portfire;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noMethods;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final List<String> TOP_DOWN =
      Stream.of(
              "cli",
              "daemon",
              "console",
              "e2b",
              "mcp",
              "api",
              "build",
              "run",
              "sandbox",
              "gate",
              "watch",
              "pool",
              "template",
              "image",
              "channel",
              "profile",
              "storage",
              "vmm",
              "tenant",
              "audit",
              "fleet",
              "store",
              "model")
          .map(name -> "dev.portfire." + name + "..")
          .toList();

  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.portfire");

  @Test
  void eachPackageImportsOnlyThoseBelowIt() {
    classes().should().resideInAnyPackage(TOP_DOWN.toArray(String[]::new)).check(PRODUCT);
    for (int layer = 1; layer < TOP_DOWN.size(); layer++) {
      noClasses()
          .that()
          .resideInAPackage(TOP_DOWN.get(layer))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(TOP_DOWN.subList(0, layer).toArray(String[]::new))
          .check(PRODUCT);
    }
  }

  @Test
  void noReplyHasAMethodThatWouldBeWrittenAsAField() {
    noMethods()
        .that()
        .arePublic()
        .and()
        .areDeclaredInClassesThat()
        .areAnnotatedWith(Schema.class)
        .should()
        .haveNameMatching("(is|get)[A-Z].*")
        .check(PRODUCT);
  }

  @Test
  void theCoreIsPlainJava() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "dev.portfire.daemon..",
            "dev.portfire.console..",
            "dev.portfire.e2b..",
            "dev.portfire.mcp..",
            "dev.portfire.api..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.quarkus..", "jakarta..", "io.grpc..")
        .check(PRODUCT);
  }
}
