package trellis.endtoend;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The archive that {@code mvn verify} has just built, used from a shell as a stranger would. */
@Tag("launcher")
class InstallationTest {
  @TempDir static Path folder;

  @BeforeAll
  static void install() throws Exception {
    Path archive = Path.of("../cli/target/trellis-0.1.0.tar.gz").toAbsolutePath();
    assumeTrue(Files.exists(archive), "the archive is built by mvn package");
    Files.createSymbolicLink(folder.resolve("archive"), archive);
    shell(
        """
        home=$'l\\'\\xc3\\xa9t\\xc3\\xa9 dernier'
        mkdir "$home" bin
        tar xzf archive -C "$home" --strip-components 1
        ln -s "../$home/bin/trellis" bin/trellis
        """);
  }

  /** Returns what a script prints. It must succeed, and print nothing to standard error. */
  private static String shell(String script) throws Exception {
    var bash = new ProcessBuilder("bash", "-ec", script).directory(folder.toFile());
    bash.environment().merge("PATH", folder.resolve("bin") + ":", (old, bin) -> bin + old);
    bash.environment().put("JAVA_HOME", System.getProperty("java.home"));
    bash.environment().remove("JAVA_TOOL_OPTIONS");
    Path out = folder.resolve("out");
    Path err = folder.resolve("err");
    int exitCode = bash.redirectOutput(out.toFile()).redirectError(err.toFile()).start().waitFor();
    assertEquals("", Files.readString(err));
    assertEquals(0, exitCode);
    return Files.readString(out);
  }

  @Test
  void itRunsThroughALinkWithNoWarningAndWritesNothingWhereItLies() throws Exception {
    String found = shell("touch before; trellis doctor; find l*dernier -newer before");
    assertTrue(found.matches("(?s)Java .*-bit vectors\n.*Parser zh [^\n]*\n"), found);
  }

  @Test
  void aTranslationRecordsAStartUpCacheWhichChangesNothingEvenIfItIsDamaged() throws Exception {
    Path model = Published.MARIAN.in(folder);
    String found =
        shell(
            """
            export XDG_CACHE_HOME=$PWD/cache
            translate() { echo 'Ein Hund.' | trellis translate --model '%1$s' --target-lang en --device cpu "$@" 2>&1; }
            finished() { until ! ls cache/trellis/start/*/vector.jar || ls cache/trellis/start/*/cache; do sleep 0.1; done &>/dev/null; }
            if translate --beam 0 >/dev/null; then exit 1; fi
            finished
            test -z "$(ls cache/trellis/start)"
            # A caller may read to the end of the output before it waits for the process, as sleep never does.
            timeout 200 cat > first < <(
              echo $BASHPID > caller
              trellis translate --model '%1$s' --target-lang en --device cpu <<<'Ein Hund.' 2>&1 &
              exec sleep 300 >&- 2>&-)
            kill "$(<caller)"
            finished
            translate | cmp first
            cache=$(ls cache/trellis/start/*/cache)
            chmod u+w "$cache"
            dd if=/dev/zero of="$cache" bs=1M seek=4 count=8 conv=notrunc status=none
            translate | cmp first
            grep -c ^Device first
            """
                .formatted(model));
    assertEquals("1\n", found);
  }

  @Test
  void everyLibraryHasItsLicence() throws Exception {
    assertEquals(
        "",
        shell(
            """
            cd l*dernier
            test -s licenses/jmh-core*/LICENSE
            test -s licenses/commons-io*/META-INF/NOTICE.txt
            grep -q 'Xbyak: Copyright' licenses/BSD.txt || echo Xbyak
            grep -q 'ittnotify: Copyright' licenses/BSD.txt || echo ittnotify
            grep -q 'RUNTIME LIBRARY EXCEPTION' licenses/GCC-exception-3.1.txt || echo libgomp
            grep -oE '^[a-z][a-z0-9-]+  ' licenses/README.txt | sed 's/^/^/; s/ *$/-/' > ../listed
            ls lib | grep -v ^trellis- | grep -vf ../listed || true
            """));
  }

  @Test
  void aClosedPipeEndsACommandQuietly() throws Exception {
    assertEquals(
        "boat\n0\n",
        shell(
            "yes '(S (NN boat))' 2>/dev/null | trellis templates | head -1; echo"
                + " ${PIPESTATUS[1]}"));
  }

  @Test
  void bashCompletesCommandsFlagsAndValues() throws Exception {
    assertEquals(
        "translate\nattention\n--max-tokens\nchrf\ncuda cpu\n",
        shell(
            """
            set +e
            source <(trellis completion)
            for COMP_LINE in 'trellis '{transl,'bench att','train --max-to','score --metric c','demo --device c'}; do
              COMP_WORDS=($COMP_LINE)
              COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
              _complete_trellis 2>/dev/null
              echo ${COMPREPLY[@]}
            done
            """));
  }
}
