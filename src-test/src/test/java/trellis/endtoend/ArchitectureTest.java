package trellis.endtoend;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.ArchConfiguration;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import trellis.kernels.cuda.Grid;
import trellis.kernels.cuda.Kernel;
import trellis.kernels.cuda.KernelSource;
import trellis.parsing.Parsers;

/** The direction of imports, as docs/architecture.md gives it. */
@Tag("launcher") // It tells tests from the product by the checkout's folders.
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ArchitectureTest {
  private final JavaClasses product =
      ArchConfiguration.withThreadLocalScope(
          settings -> {
            settings.setResolveMissingDependenciesFromClassPath(false); // Their names are enough.
            return new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .withImportOption(location -> !location.contains("jmh_generated"))
                .importPackages("trellis");
          });

  @ParameterizedTest
  @CsvSource({
    "kernels, kernels",
    "engine, kernels",
    "text, text",
    "documents, text",
    "parsing, text",
    "runs, runs",
    "pipeline, documents kernels engine parsing runs text",
    "nmt, kernels engine parsing pipeline runs text",
    "smt, engine parsing pipeline runs text",
    "report, parsing pipeline runs text",
    "server, documents kernels nmt pipeline text",
    "bench, kernels engine text parsing runs pipeline nmt smt report",
  })
  void aModuleImportsOnlyThoseBelowIt(String module, String imports) {
    String[] allowed =
        Stream.of((module + " " + imports).split(" "))
            .map(name -> "trellis." + name + "..")
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage(allowed[0])
        .should()
        .dependOnClassesThat(resideInAPackage("trellis..").and(resideOutsideOfPackages(allowed)))
        .check(product);
  }

  @Test
  void packagesFormNoCycles() {
    slices()
        .matching("trellis.(**)")
        .should()
        .beFreeOfCycles()
        // The one door to CoreNLP's package, which implements the interfaces beside that door.
        .ignoreDependency(equivalentTo(Parsers.class), resideInAPackage("trellis.parsing.corenlp"))
        // Users find these beside CudaDevice. They import nothing of the back end.
        .ignoreDependency(
            resideInAPackage("trellis.kernels.cuda.*"),
            belongToAnyOf(Grid.class, Kernel.class, KernelSource.class))
        .check(product);
  }

  @ParameterizedTest
  @CsvSource({
    "edu.stanford.., trellis.parsing.corenlp",
    "jcuda.., trellis.kernels.cuda..",
    "trellis.kernels.cuda.foreign, trellis.kernels.cuda..",
    "trellis.kernels.checks, trellis.kernels..",
    "org.openjdk.jmh.., trellis.bench..",
    "io.netty.., trellis.server.http",
    "picocli.., trellis.cli..",
  })
  void aLibraryIsNamedInOnePlace(String library, String place) {
    noClasses()
        .that()
        .resideOutsideOfPackage(place)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(library)
        .check(product);
  }

  @Test
  void onlyTheChoiceOfDeviceKnowsWhichItIs() {
    noClasses()
        .that()
        .resideInAnyPackage("trellis.engine..", "trellis.nmt..")
        .and()
        .doNotHaveSimpleName("DeviceChoice")
        .should()
        .dependOnClassesThat()
        .haveNameMatching("trellis\\.kernels\\..*\\.(Cpu|Cuda)Device")
        .check(product);
  }

  @Test
  void modelsAreWrittenOnceForBothBackEnds() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "trellis.engine.layers", "trellis.nmt.model", "trellis.nmt.search", "trellis.nmt.data")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("trellis.kernels.cpu..", "trellis.kernels.cuda..")
        .check(product);
  }
}
