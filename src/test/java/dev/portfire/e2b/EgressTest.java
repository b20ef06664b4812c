package dev.portfire.e2b;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.gate.Network;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EgressTest {
  private static final Network GRANTED = new Network(List.of("*.api.test"), null, null, null);

  private static Network of(List<String> allow, String... deny) {
    return Egress.within(GRANTED, new Egress(allow, List.of(deny), null));
  }

  @Test
  void allThatIsOpenIsWhatIsGranted() {
    assertThat(Egress.within(GRANTED, null)).isEqualTo(GRANTED);
    assertThat(of(List.of("0.0.0.0/0"), "0.0.0.0/0")).isEqualTo(GRANTED);
    assertThat(of(List.of("192.0.2.1")).allow()).isEqualTo(GRANTED.allow());
    assertThat(Egress.within(GRANTED, new Egress(null, null, false)).allow()).isEmpty();
  }

  @Test
  void whatIsAllowedIsCutOutOfWhatIsDenied() {
    assertThat(of(List.of("a.api.test"), "0.0.0.0/0").allow()).containsExactly("a.api.test");
    assertThat(
            of(List.of("192.0.2.2", "2001:db8::/32"), "192.0.2.1/29", "2001:db8::1", "198.51.100.7")
                .deny())
        .containsExactly("192.0.2.0/31", "192.0.2.3/32", "192.0.2.4/30", "198.51.100.7/32");
  }

  @Test
  void cuttingEndsAtTheGatesLimit() {
    List<String> spared = IntStream.range(1, 250).mapToObj("2001:db8:%x::1"::formatted).toList();
    assertThatThrownBy(() -> of(spared, "2001:db8::/32")).hasMessageContaining("over 256 ranges");
  }

  @Test
  void whatCannotBeTranslatedIsRefused() {
    for (String wrong : List.of("api.test", "192.0.2.0/33", "")) {
      assertThatThrownBy(() -> of(List.of(), wrong)).hasMessageStartingWith("denyOut");
    }
    assertThatThrownBy(() -> of(List.of("api.test"), "192.0.2.0/24"))
        .hasMessageStartingWith("allowOut");
  }
}
